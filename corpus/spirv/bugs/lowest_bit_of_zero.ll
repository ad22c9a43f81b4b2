; `firstbitlow` of zero is -1. For 64 bits LLVM 22 adds 32 to that.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target vulkan
;
; CALL: @find(i64 0) == i32 -1

target triple = "spirv-unknown-vulkan1.3-compute"

define i32 @find(i64 %x) {
  %bit = call i32 @llvm.spv.firstbitlow.i64(i64 %x)
  ret i32 %bit
}
