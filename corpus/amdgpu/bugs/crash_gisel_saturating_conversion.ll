; GlobalISel cannot legalize `G_FPTOSI_SAT` or `G_FPTOUI_SAT` for most types.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx906 --llc-arg=-global-isel -o %t.co

define i64 @convert(double %x) {
  %whole = call i64 @llvm.fptosi.sat.i64.f64(double %x)
  ret i64 %whole
}
