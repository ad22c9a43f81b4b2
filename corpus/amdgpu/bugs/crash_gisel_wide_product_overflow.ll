; GlobalISel cannot legalize the 64-bit `G_SMULH` that it makes of this.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx906 --llc-arg=-global-isel -o %t.co

define i1 @overflows(i64 %a, i64 %b) {
  %both = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %a, i64 %b)
  %flag = extractvalue { i64, i1 } %both, 1
  ret i1 %flag
}
