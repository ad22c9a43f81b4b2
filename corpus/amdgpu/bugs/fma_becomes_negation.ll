; LLVM 22 folds `fma(x, -1, +0)` into a source modifier. For x = +0 the fused result is +0, and the modifier gives -0.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f16[1] = 0.0
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == 0.0

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load half, ptr addrspace(1) %at
  %negated = call half @llvm.fma.f16(half %x, half -1.0, half 0.0)
  %result = fmul half %negated, 3.0
  store half %result, ptr addrspace(1) %at
  ret void
}
