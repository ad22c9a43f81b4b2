; GlobalISel cannot translate an instruction on `bfloat`.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx906 --llc-arg=-global-isel -o %t.co

define float @rounded(float %x) {
  %narrow = fptrunc float %x to bfloat
  %wide = fpext bfloat %narrow to float
  ret float %wide
}
