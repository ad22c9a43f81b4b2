; An unsigned field at offset 0 is dropped when its operand has enough sign bits, though those may be ones and the field
; would clear them. Any value has one sign bit, so a field of 31 bits always is.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; CALL: @shifted(i32 -1) == i32 4194303

define i32 @shifted(i32 %x) {
  %field = call i32 @llvm.amdgcn.ubfe.i32(i32 %x, i32 0, i32 31)
  %result = ashr i32 %field, 9
  ret i32 %result
}
