; With a NaN among its operands fmed3 gives the least, here -inf. instcombine makes it a minimum of the other two.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --passes instcombine
;
; BUFFER: data f32[2] = [nan, 9.0]
; LAUNCH: kernel<<<1, 2>>>(data)
; EXPECT: data == [-inf, 5.0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %x = load float, ptr addrspace(1) %slot
  %result = call float @llvm.amdgcn.fmed3.f32(float %x, float 5.0, float 0xFFF0000000000000)
  store float %result, ptr addrspace(1) %slot
  ret void
}
