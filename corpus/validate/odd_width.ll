; A wrong value is shown even if no type of a plan has its width.
;
; RUN: not wavecheck validate %s --target gfx906 | FileCheck %s
; CHECK: it returns 0x1, where 0x2 is expected
;
; CALL: @same(i48 1) == i48 2

define i48 @same(i48 %x) {
  ret i48 %x
}
