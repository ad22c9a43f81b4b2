; For `firstbithigh` of 64 bits, LLVM 22 takes component 0 of an `OpBitcast` for the high word. It is the low one.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target vulkan
;
; CALL: @find(i64 1) == i32 0

target triple = "spirv-unknown-vulkan1.3-compute"

define i32 @find(i64 %x) {
  %bit = call i32 @llvm.spv.firstbituhigh.i64(i64 %x)
  ret i32 %bit
}
