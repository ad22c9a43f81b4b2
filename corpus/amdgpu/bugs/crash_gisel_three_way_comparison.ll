; GlobalISel cannot legalize `G_SCMP` or `G_UCMP`.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx906 --llc-arg=-global-isel -o %t.co

define i32 @compare(i32 %a, i32 %b) {
  %order = call i32 @llvm.scmp.i32.i32(i32 %a, i32 %b)
  ret i32 %order
}
