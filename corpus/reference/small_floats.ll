; Conversions of floats of eight and four bits. The values are from the tables of the Open Compute Project's formats.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target gfx950 | FileCheck %s
; CHECK: 7 pass, 0 findings, 0 undecided, 0 unsupported

; CALL: @third_byte(i32 u0x007e0000) == float 448.0
; CALL: @third_byte(i32 u0x00810000) == float -0.001953125
define float @third_byte(i32 %word) {
  %result = call float @llvm.amdgcn.cvt.f32.fp8(i32 %word, i32 2)
  ret float %result
}

; CALL: @upper_pair(i32 u0x7b3c0000) == <2 x float> <float 1.0, float 57344.0>
define <2 x float> @upper_pair(i32 %word) {
  %result = call <2 x float> @llvm.amdgcn.cvt.pk.f32.bf8(i32 %word, i1 true)
  ret <2 x float> %result
}

; 17 lies between 16 and 18, and 19 between 18 and 20. Each goes to the even one.
; CALL: @ties(float 17.0, float 19.0, i32 u0x11112222) == i32 u0x5a582222
define i32 @ties(float %a, float %b, i32 %old) {
  %result = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %a, float %b, i32 %old, i1 true)
  ret i32 %result
}

; Only the exponent of a scale counts.
; CALL: @scaled_nibbles(i32 u0x0000f100, float 6.0) == <2 x float> <float 2.0, float -24.0>
define <2 x float> @scaled_nibbles(i32 %word, float %scale) {
  %result = call <2 x float> @llvm.amdgcn.cvt.scalef32.pk.f32.fp4(i32 %word, float %scale, i32 1)
  ret <2 x float> %result
}

; CALL: @into_nibbles(i32 -1, float 3.0, float -12.0, float 2.0) == i32 u0xf3ffffff
define i32 @into_nibbles(i32 %old, float %a, float %b, float %scale) {
  %result = call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 %old, float %a, float %b, float %scale, i32 3)
  ret i32 %result
}

; CALL: @into_upper_half(<2 x half> <half 5.0, half 7.0>, i32 u0x00003800, float 0.5) == <2 x half> <half 5.0, half 0.5>
define <2 x half> @into_upper_half(<2 x half> %old, i32 %word, float %scale) {
  %result = call <2 x half> @llvm.amdgcn.cvt.scalef32.f16.fp8(<2 x half> %old, i32 %word, float %scale, i32 1, i1 true)
  ret <2 x half> %result
}

; CALL: @either_neighbour(float 2.0, i32 0, i32 0) == i32 u0x4000
define i32 @either_neighbour(float %a, i32 %seed, i32 %old) {
  %result = call i32 @llvm.amdgcn.cvt.sr.fp8.f32(float %a, i32 %seed, i32 %old, i32 1)
  ret i32 %result
}
