; A vector that is indexed at run time stays in registers: with s_set_gpr_idx_on on gfx9, and v_movrel elsewhere.
;
; RUN: wavecheck compile %s --target gfx906 -o %t && wavecheck inspect %t --disasm | FileCheck %s --check-prefix=GFX9
; RUN: wavecheck compile %s --target gfx1201 -o %t && wavecheck inspect %t --disasm | FileCheck %s --check-prefix=GFX12
; GFX9: s_set_gpr_idx_on
; GFX12: v_movrel
; RUN: wavecheck cross %s --target host,gfx906,gfx90a,gfx1201 --opt O0,O2
;
; BUFFER: rows u32[1024] = random(3)
; LAUNCH: exchange<<<1, 32>>>(rows, 19)

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @exchange(ptr addrspace(1) %rows, i32 %uniform) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr <32 x i32>, ptr addrspace(1) %rows, i32 %id
  %row = load <32 x i32>, ptr addrspace(1) %at, align 4
  %doubled = add <32 x i32> %row, %row
  %picked = extractelement <32 x i32> %doubled, i32 %uniform
  %mirror = sub i32 31, %uniform
  %changed = insertelement <32 x i32> %doubled, i32 %picked, i32 %mirror
  store <32 x i32> %changed, ptr addrspace(1) %at, align 4
  ret void
}
