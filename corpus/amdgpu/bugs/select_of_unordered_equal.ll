; LLVM 22 folds `x ueq c ? c : x` to x. For a NaN the comparison holds, and the result should be c.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f32[1] = nan
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == 2.5

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load float, ptr addrspace(1) %at
  %holds = fcmp ueq float %x, 2.5
  %result = select i1 %holds, float 2.5, float %x
  store volatile float %result, ptr addrspace(1) %at
  ret void
}
