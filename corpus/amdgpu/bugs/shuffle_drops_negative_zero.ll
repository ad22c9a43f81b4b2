; LLVM 22 builds the last word of this vector with `v_and_b32 x, 0xffff`, as if the constant half were +0.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f16[4] = 1.0
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == [1.0, 1.0, 1.0, -0.0]

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %x = load <2 x half>, ptr addrspace(1) %data
  %result = shufflevector <2 x half> %x, <2 x half> <half -0.0, half -0.0>, <4 x i32> <i32 0, i32 0, i32 0, i32 3>
  store <4 x half> %result, ptr addrspace(1) %data
  ret void
}
