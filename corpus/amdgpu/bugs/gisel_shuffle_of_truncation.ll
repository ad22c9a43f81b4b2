; GlobalISel makes one truncation of a vector out of the truncations of its elements, in whatever order they are taken.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: data u32[2] = [1, 2]
; BUFFER: out u16[2]
; LAUNCH: kernel<<<1, 1>>>(data, out)
; EXPECT: out == [2, 1]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, ptr addrspace(1) %out) {
  %words = load <2 x i32>, ptr addrspace(1) %data
  %halves = trunc <2 x i32> %words to <2 x i16>
  %swapped = shufflevector <2 x i16> %halves, <2 x i16> poison, <2 x i32> <i32 1, i32 0>
  store <2 x i16> %swapped, ptr addrspace(1) %out
  ret void
}
