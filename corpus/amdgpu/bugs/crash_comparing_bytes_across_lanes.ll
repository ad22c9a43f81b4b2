; Instruction selection crashes on `llvm.amdgcn.icmp` of bytes.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx942 -o %t.co

define i64 @compare(i8 %a, i8 %b) {
  %mask = call i64 @llvm.amdgcn.icmp.i64.i8(i8 %a, i8 %b, i32 40)
  ret i64 %mask
}
