; HLSL's `dot4add` sums the products of bytes. A module that does not say that its words are packed gets no verdict.
;
; REQUIRES: llvm-22
; RUN: wavecheck cross %s --target reference
; RUN: not wavecheck validate %s --target vulkan --llc-arg=--spirv-ext=+SPV_KHR_integer_dot_product | FileCheck %s
; CHECK: 0 pass, 0 findings, 0 undecided, 1 unsupported
;
; CALL: @signed_bytes(i32 100, i32 u0xff02, i32 u0x0305) == i32 107

target triple = "spirv-unknown-vulkan1.3-compute"

define i32 @signed_bytes(i32 %sum, i32 %a, i32 %b) {
  %result = call i32 @llvm.spv.dot4add.i8packed(i32 %sum, i32 %a, i32 %b)
  ret i32 %result
}
