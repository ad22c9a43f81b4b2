; An index past the end of a vector only makes the result poison. But it is used unchecked to number a register, so
; the insertion overwrites whichever lies there, here one that the function must preserve.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx942
;
; CALL: @insert(<16 x i32> zeroinitializer, i32 40) == i32 40

define i32 @insert(<16 x i32> %vector, i32 inreg %index) {
  %changed = insertelement <16 x i32> %vector, i32 7, i32 %index
  call void asm sideeffect "", "v"(<16 x i32> %changed)
  ret i32 %index
}
