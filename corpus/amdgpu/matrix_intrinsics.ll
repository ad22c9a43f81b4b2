; The instructions and the reference each have their own layouts, and must agree: for a sparse factor, which passes over
; an infinity in B, and for the one product that has 32 rows.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target gfx1250 | FileCheck %s
; CHECK: 2 pass, 0 findings

define <8 x float> @sparse(<16 x half> %a, <32 x half> %b, <8 x float> %c, i32 %bits) {
  ; The first index of a pair must be the lower.
  %low = and i32 %bits, u0x55555555
  %indices = or i32 %low, u0x88888888
  %d = call <8 x float> @llvm.amdgcn.swmmac.f32.16x16x64.f16(i1 0, <16 x half> %a, i1 0, <32 x half> %b, <8 x float> %c, i32 %indices, i1 0, i1 0)
  ret <8 x float> %d
}

define <16 x float> @tall(<16 x i32> %a, <8 x i32> %b, <16 x float> %c) {
  %d = call <16 x float> @llvm.amdgcn.wmma.f32.32x16x128.f4(<16 x i32> %a, <8 x i32> %b, i16 0, <16 x float> %c)
  ret <16 x float> %d
}
