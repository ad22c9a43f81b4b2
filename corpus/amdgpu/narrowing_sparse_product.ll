; This product takes eight floats from its destination, and leaves eight bfloats in the first half of it, as in rocjitsu.
; Each is 32 products of ones, plus its own number.
;
; REQUIRES: llvm-22+
; RUN: wavecheck compile %s --target gfx1250 -o %t && wavecheck run %t --plan %s
;
; BUFFER: out u32[8]
; LAUNCH: kernel<<<1, 32>>>(out)
; EXPECT: out == [0x42044200, 0x420c4208, 0x42144210, 0x421c4218, 0x40800000, 0x40a00000, 0x40c00000, 0x40e00000]

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  %d = call <8 x float> @llvm.amdgcn.swmmac.bf16f32.16x16x64.bf16(i1 0, <16 x bfloat> splat (bfloat 1.0), i1 0, <32 x bfloat> splat (bfloat 1.0), <8 x float> <float 0.0, float 1.0, float 2.0, float 3.0, float 4.0, float 5.0, float 6.0, float 7.0>, i32 u0x44444444, i1 0, i1 0)
  store <8 x float> %d, ptr addrspace(1) %out
  ret void
}
