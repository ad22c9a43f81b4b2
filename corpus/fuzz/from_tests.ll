; LLVM 22 compiles this function rightly, and `--from` finds a change to it that it gets wrong. The reproducer fails as it stands.
;
; REQUIRES: llvm-22
; RUN: wavecheck validate %s --target gfx906 --llc-arg=-global-isel
; RUN: not wavecheck fuzz --from %s --target gfx906 --llc-arg=-global-isel --seeds 34..40 --out %t/found | FileCheck %s
; CHECK: mismatch: @shift of from_tests.ll
; RUN: not wavecheck test %t/found | FileCheck %s --check-prefix KEPT
; KEPT: 1 failed

define i64 @shift(i64 %x) {
  %high = shl i64 %x, 32
  %low = ashr i64 %high, 32
  ret i64 %low
}
