; With a NaN among its operands, `fmed3` is the least of the other two. So its negation is not the median of their
; negations, which is what both selectors make of it.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; CALL: @negated(float 2.0, float 1.0, float 0x7FF8000000000000) == float -1.0

define float @negated(float %a, float %b, float %c) {
  %median = call float @llvm.amdgcn.fmed3.f32(float %a, float %b, float %c)
  %result = fneg float %median
  ret float %result
}
