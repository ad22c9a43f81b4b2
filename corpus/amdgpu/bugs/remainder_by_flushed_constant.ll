; Where inputs are flushed, a subnormal divisor is a zero, and the remainder is a NaN. The expansion of `frem` folds its test for
; zero without regard to the mode.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx906
;
; CALL: @remainder(float 1.0)

define float @remainder(float %x) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %result = frem float %x, 0x36A0000000000000
  ret float %result
}
