; GlobalISel's combiner moves a shift across a bitwise operation, as is right for plain shifts. A saturating one then
; saturates each operand alone, and so gives bits that their `and` never had.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; CALL: @shift_twice(i32 1, i32 -2147483648) == i32 0

define i32 @shift_twice(i32 %x, i32 %mask) {
  %once = call i32 @llvm.ushl.sat.i32(i32 %x, i32 2)
  %masked = and i32 %once, %mask
  %twice = call i32 @llvm.ushl.sat.i32(i32 %masked, i32 3)
  ret i32 %twice
}
