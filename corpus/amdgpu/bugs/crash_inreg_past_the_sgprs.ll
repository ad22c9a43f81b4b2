; Arguments that are `inreg` but find no SGPR arrive in VGPRs. Passing them on needs a copy that cannot be encoded.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck compile %s --target gfx1250 -o %t.co

declare hidden i32 @callee(<16 x i32> inreg)

define i32 @caller(<16 x i32> inreg %first, <16 x i32> inreg %second) {
  %result = call i32 @callee(<16 x i32> inreg %second)
  ret i32 %result
}
