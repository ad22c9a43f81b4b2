; `fmul.legacy` gives +0 if either factor is a zero. `instcombine` makes it a plain product if one factor is a finite constant other
; than zero, so -0 comes through.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --passes instcombine
;
; CALL: @product(float -0.0) == float 0.0

define float @product(float %x) {
  %result = call float @llvm.amdgcn.fmul.legacy(float %x, float 2.0)
  ret float %result
}
