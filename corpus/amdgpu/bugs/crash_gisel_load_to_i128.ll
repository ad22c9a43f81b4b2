; GlobalISel combines the load and the extension into a `G_ZEXTLOAD` that it cannot legalize.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx1100 --llc-arg=-global-isel -o %t.co

define i128 @widen(ptr addrspace(1) %from) {
  %narrow = load i64, ptr addrspace(1) %from
  %wide = zext i64 %narrow to i128
  ret i128 %wide
}
