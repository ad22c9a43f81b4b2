; LLVM 22 divides 24-bit numbers by multiplying with a float reciprocal, and corrects only a quotient that is too low.
; Here the product rounds up to 1.0. The reciprocal is a constant, so the accuracy of `v_rcp_f32` plays no part.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u64[1] = 0xfffffe
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == 0xfffffe

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i64, ptr addrspace(1) %data, i32 %lane
  %x = load i64, ptr addrspace(1) %slot
  %dividend = and i64 %x, 16777215
  %rest = urem i64 %dividend, 16777215
  store i64 %rest, ptr addrspace(1) %slot
  ret void
}
