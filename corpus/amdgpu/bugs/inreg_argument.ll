; The caller puts an inreg argument in s0, over the scratch descriptor. The callee reads it from s16.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u32[2] = [5, 40]
; LAUNCH: kernel<<<1, 2>>>(data, 3u32)
; EXPECT: data == [15, 120]

define internal i32 @times(i32 %x, i32 inreg %factor) noinline {
  %product = mul i32 %x, %factor
  ret i32 %product
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %factor) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %product = call i32 @times(i32 %x, i32 inreg %factor)
  store i32 %product, ptr addrspace(1) %slot
  ret void
}
