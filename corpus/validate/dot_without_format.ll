; LLVM 22's `OpSDot` does not say that its words are packed. That is invalid, so there is no verdict on what it computes.
;
; REQUIRES: llvm-22
; RUN: not wavecheck validate %s --target vulkan --llc-arg=--spirv-ext=+SPV_KHR_integer_dot_product | FileCheck %s
; CHECK: 0 pass, 0 findings, 0 undecided, 1 unsupported

target triple = "spirv-unknown-vulkan1.3-compute"

define i32 @signed_bytes(i32 %sum, i32 %a, i32 %b) {
  %result = call i32 @llvm.spv.dot4add.i8packed(i32 %sum, i32 %a, i32 %b)
  ret i32 %result
}
