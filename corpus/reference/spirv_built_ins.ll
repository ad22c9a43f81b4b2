; Calls that stand for SPIR-V's own instructions. The values are from its specification.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target spirv64 --llc-arg=--spirv-ext=+SPV_KHR_bit_instructions,+SPV_INTEL_ternary_bitwise_function,+SPV_INTEL_bfloat16_conversion | FileCheck %s
; CHECK: 11 pass, 0 findings, 0 undecided, 0 unsupported

target triple = "spirv64-unknown-unknown"

; CALL: @unordered(float 0x7FF8000000000000, float 1.0) == i1 true
; CALL: @unordered(float 1.0, float 1.0) == i1 false
define spir_func i1 @unordered(float %a, float %b) {
  %result = call spir_func i1 @_Z17__spirv_Unorderedff(float %a, float %b)
  ret i1 %result
}
declare spir_func i1 @_Z17__spirv_Unorderedff(float, float)

; CALL: @sign_bit(float -0.0) == i1 true
define spir_func i1 @sign_bit(float %a) {
  %result = call spir_func i1 @_Z18__spirv_SignBitSetf(float %a)
  ret i1 %result
}
declare spir_func i1 @_Z18__spirv_SignBitSetf(float)

; CALL: @inserted(i32 -1, i32 u0x12) == i32 u0xfffff12f
define spir_func i32 @inserted(i32 %base, i32 %field) {
  %result = call spir_func i32 @_Z22__spirv_BitFieldInsertiijj(i32 %base, i32 %field, i32 4, i32 8)
  ret i32 %result
}
declare spir_func i32 @_Z22__spirv_BitFieldInsertiijj(i32, i32, i32, i32)

; The first operand is the lowest bit of the index, so this table is `a & ~b & ~c`.
; CALL: @by_table(i32 7, i32 1, i32 2) == i32 4
define spir_func i32 @by_table(i32 %a, i32 %b, i32 %c) {
  %result = call spir_func i32 @_Z28__spirv_BitwiseFunctionINTELiiii(i32 %a, i32 %b, i32 %c, i32 2)
  ret i32 %result
}
declare spir_func i32 @_Z28__spirv_BitwiseFunctionINTELiiii(i32, i32, i32, i32)

; CALL: @shortened(float 1.01171875) == i16 u0x3f82
define spir_func i16 @shortened(float %a) {
  %result = call spir_func i16 @_Z27__spirv_ConvertFToBF16INTELf(float %a)
  ret i16 %result
}
declare spir_func i16 @_Z27__spirv_ConvertFToBF16INTELf(float)

; CALL: @borrow(i32 1, i32 2) == i32 1
; CALL: @borrow(i32 2, i32 2) == i32 0
define spir_func i32 @borrow(i32 %a, i32 %b) {
  %both = alloca { i32, i32 }
  call spir_func void @_Z18__spirv_ISubBorrowii(ptr sret({ i32, i32 }) %both, i32 %a, i32 %b)
  %second = getelementptr { i32, i32 }, ptr %both, i32 0, i32 1
  %borrow = load i32, ptr %second
  ret i32 %borrow
}
declare spir_func void @_Z18__spirv_ISubBorrowii(ptr sret({ i32, i32 }), i32, i32)

define spir_func i1 @global_is_not_local(ptr addrspace(1) %global) {
  %generic = addrspacecast ptr addrspace(1) %global to ptr addrspace(4)
  %local = call spir_func ptr addrspace(3) @_Z40__spirv_GenericCastToPtrExplicit_ToLocalPvi(ptr addrspace(4) %generic, i32 4)
  %is_null = icmp eq ptr addrspace(3) %local, null
  ret i1 %is_null
}
declare spir_func ptr addrspace(3) @_Z40__spirv_GenericCastToPtrExplicit_ToLocalPvi(ptr addrspace(4), i32)

; CALL: @all_equal(i32 5) == i32 1
define spir_func i32 @all_equal(i32 %x) {
  %result = call spir_func i32 @_Z31sub_group_non_uniform_all_equali(i32 %x)
  ret i32 %result
}
declare spir_func i32 @_Z31sub_group_non_uniform_all_equali(i32)

; CALL: @votes(<4 x i32> <i32 11, i32 0, i32 0, i32 0>) == i32 3
define spir_func i32 @votes(<4 x i32> %ballot) {
  %result = call spir_func i32 @_Z26sub_group_ballot_bit_countDv4_j(<4 x i32> %ballot)
  ret i32 %result
}
declare spir_func i32 @_Z26sub_group_ballot_bit_countDv4_j(<4 x i32>)

; CALL: @last_vote(<4 x i32> <i32 11, i32 0, i32 0, i32 0>) == i32 3
define spir_func i32 @last_vote(<4 x i32> %ballot) {
  %result = call spir_func i32 @_Z25sub_group_ballot_find_msbDv4_j(<4 x i32> %ballot)
  ret i32 %result
}
declare spir_func i32 @_Z25sub_group_ballot_find_msbDv4_j(<4 x i32>)

; CALL: @literal() == i1 true
define spir_func i1 @literal() {
  %result = call i1 @llvm.is.constant.i32(i32 3)
  ret i1 %result
}
