; With SPV_KHR_integer_dot_product, LLVM 22 gives `OpSDot` two words and leaves out their format, which is invalid.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+, spirv-tools
; RUN: wavecheck compile %s --target vulkan --llc-arg=--spirv-ext=+SPV_KHR_integer_dot_product -o %t.spv
; RUN: spirv-dis %t.spv | grep PackedVectorFormat4x8Bit

target triple = "spirv-unknown-vulkan1.3-compute"

define i32 @dot(i32 %sum, i32 %a, i32 %b) {
  %result = call i32 @llvm.spv.dot4add.i8packed(i32 %sum, i32 %a, i32 %b)
  ret i32 %result
}
