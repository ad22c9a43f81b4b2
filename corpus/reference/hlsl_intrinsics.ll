; The intrinsics that stand for HLSL's functions. The values are from its documentation.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target vulkan | FileCheck %s
; CHECK: 11 pass, 0 findings, 0 undecided, 0 unsupported

target triple = "spirv-unknown-vulkan1.3-compute"

; CALL: @all(<2 x i32> <i32 2, i32 4>) == i1 true
; CALL: @all(<2 x i32> <i32 2, i32 0>) == i1 false
define i1 @all(<2 x i32> %x) {
  %result = call i1 @llvm.spv.all.v2i32(<2 x i32> %x)
  ret i1 %result
}

; CALL: @any(<2 x float> <float -0.0, float 0.0>) == i1 false
; CALL: @any(<2 x float> <float 0.0, float 0.5>) == i1 true
define i1 @any(<2 x float> %x) {
  %result = call i1 @llvm.spv.any.v2f32(<2 x float> %x)
  ret i1 %result
}

; CALL: @sign(float -7.0) == i32 -1
; CALL: @sign(float 0.0) == i32 0
define i32 @sign(float %x) {
  %result = call i32 @llvm.spv.sign.f32(float %x)
  ret i32 %result
}

; CALL: @sign_of_word(i32 9) == i32 1
; CALL: @sign_of_word(i32 -9) == i32 -1
define i32 @sign_of_word(i32 %x) {
  %result = call i32 @llvm.spv.sign.i32(i32 %x)
  ret i32 %result
}

; CALL: @lowest(i32 40) == i32 3
; CALL: @lowest(i32 0) == i32 -1
define i32 @lowest(i32 %x) {
  %result = call i32 @llvm.spv.firstbitlow.i32(i32 %x)
  ret i32 %result
}

; CALL: @highest(i32 40) == i32 5
; CALL: @highest(i32 -1) == i32 31
define i32 @highest(i32 %x) {
  %result = call i32 @llvm.spv.firstbituhigh.i32(i32 %x)
  ret i32 %result
}

; CALL: @highest_unlike_sign(i32 -41) == i32 5
; CALL: @highest_unlike_sign(i32 -1) == i32 -1
define i32 @highest_unlike_sign(i32 %x) {
  %result = call i32 @llvm.spv.firstbitshigh.i32(i32 %x)
  ret i32 %result
}

; CALL: @two_halves(i32 u0xc0003c00) == <2 x float> <float 1.0, float -2.0>
define <2 x float> @two_halves(i32 %word) {
  %result = call <2 x float> @llvm.spv.unpackhalf2x16.v2f32(i32 %word)
  ret <2 x float> %result
}

define <2 x float> @reflected(<2 x float> %ray, <2 x float> %normal) {
  %result = call <2 x float> @llvm.spv.reflect.v2f32(<2 x float> %ray, <2 x float> %normal)
  ret <2 x float> %result
}

define <2 x float> @refracted(<2 x float> %ray, <2 x float> %normal, float %ratio) {
  %result = call <2 x float> @llvm.spv.refract.v2f32.f32(<2 x float> %ray, <2 x float> %normal, float %ratio)
  ret <2 x float> %result
}

define <2 x float> @facing(<2 x float> %normal, <2 x float> %ray, <2 x float> %surface) {
  %result = call <2 x float> @llvm.spv.faceforward.v2f32(<2 x float> %normal, <2 x float> %ray, <2 x float> %surface)
  ret <2 x float> %result
}
