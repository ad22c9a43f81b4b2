define i32 @halve(i32 %value) {
  %half = sdiv i32 %value, 2
  ret i32 %half
}

define i32 @negate(i32 %value) {
  %negated = sub i32 0, %value
  ret i32 %negated
}
