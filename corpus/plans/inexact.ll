; llvm.fmuladd may round once or twice, and the reference allows both. Where it cannot run, a difference proves nothing
; until the plan says how much is allowed.
;
; DEFINE: %{plan} = -e 'BUFFER: x f32[64] = random(1, 1.0, 2.0)' -e 'LAUNCH: square_plus<<<1, 64>>>(x)'
; RUN: wavecheck cross %s --target host,gfx1100 %{plan} | FileCheck %s --check-prefix=EITHER
; EITHER: 64 values compared with the reference
; RUN: sed 's/^  ret void/  call void asm sideeffect "s_nop 0", ""() ret void/' %s > %t.ll
; RUN: not wavecheck cross %t.ll --target gfx803,gfx1100 %{plan} 2>&1 | FileCheck %s
; CHECK: error: {{.*}}differ in `x` by up to 1 ulp, which proves nothing, since `fmuladd` lets results vary
; CHECK-SAME: `TOLERANCE: x within 2 ulp`
; RUN: wavecheck cross %t.ll --target gfx803,gfx1100 %{plan} -e 'TOLERANCE: x within 2 ulp'

declare i32 @llvm.amdgcn.workitem.id.x()
declare float @llvm.fmuladd.f32(float, float, float)

define amdgpu_kernel void @square_plus(ptr addrspace(1) %x) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %x, i32 %id
  %old = load float, ptr addrspace(1) %at
  %new = call float @llvm.fmuladd.f32(float %old, float %old, float %old)
  store float %new, ptr addrspace(1) %at
  ret void
}
