; LLVM 22 converts a float to i1 by comparing it with 1.0, though 1.5 truncates to 1 as well.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f32[1] = 1.5
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == bits(1)

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load float, ptr addrspace(1) %at
  %bit = fptoui float %x to i1
  %result = zext i1 %bit to i32
  store i32 %result, ptr addrspace(1) %at
  ret void
}
