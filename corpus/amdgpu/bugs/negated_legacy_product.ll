; A legacy product with a zero factor is +0, whatever the signs. Both selectors fold a negation into one of the factors,
; which loses the -0.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; CALL: @negated(float 0.0, float 3.0) == i32 -2147483648

define i32 @negated(float %a, float %b) {
  %product = call float @llvm.amdgcn.fmul.legacy(float %a, float %b)
  %result = fneg float %product
  %bits = bitcast float %result to i32
  ret i32 %bits
}
