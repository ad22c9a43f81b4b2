; Without SPV_KHR_integer_dot_product, LLVM 22 expands `dot4add` and cuts each product to eight bits.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target vulkan
;
; CALL: @dot(i32 0, i32 15, i32 14) == i32 210

target triple = "spirv-unknown-vulkan1.3-compute"

define i32 @dot(i32 %sum, i32 %a, i32 %b) {
  %result = call i32 @llvm.spv.dot4add.i8packed(i32 %sum, i32 %a, i32 %b)
  ret i32 %result
}
