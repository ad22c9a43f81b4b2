; The passes drop a parameter of one internal function and fix that of another. Neither is a miscompile.
;
; RUN: wavecheck validate %s --target gfx1100 --passes 'default<O3>' | FileCheck %s
; CHECK: 3 pass, 0 findings, 0 undecided, 0 unsupported

define internal i32 @ignores_first(i32 %unused, i32 %x, i32 %y) noinline {
  %result = sub i32 %x, %y
  ret i32 %result
}

define internal i32 @always_gets_seven(i32 %x, i32 %factor) noinline {
  %result = mul i32 %x, %factor
  ret i32 %result
}

define i32 @caller(i32 %x, i32 %y) {
  %difference = call i32 @ignores_first(i32 %y, i32 %x, i32 %y)
  %result = call i32 @always_gets_seven(i32 %difference, i32 7)
  ret i32 %result
}
