; A function for Vulkan is called from a shader, and its miscompile is followed to the selector. LLVM 22 gives 31 for zero.
;
; REQUIRES: llvm-22
; RUN: not wavecheck cross %s | FileCheck %s --check-prefix=CROSS
; CROSS: FINDING @lowest on vulkan
; RUN: rm -rf %t
; RUN: not wavecheck triage %S/../spirv/bugs/lowest_bit_of_zero.ll --reduce-timeout 1 --out %t | FileCheck %s
; CHECK: culprit: instruction-select, in the back end{{$}}
;
; The shader passes vectors and Booleans too.
; RUN: rm -rf %t
; RUN: not wavecheck triage %s --reduce-timeout 1 --out %t
; RUN: not wavecheck test %t/reduced.ll | FileCheck %s --check-prefix=REDUCED
; REDUCED: mismatch: `result` is not as expected

target triple = "spirv-unknown-vulkan1.3-compute"

define <2 x i32> @lowest(i64 %x, <2 x i32> %others, i1 %is_second) {
  %bit = call i32 @llvm.spv.firstbitlow.i64(i64 %x)
  %result = insertelement <2 x i32> %others, i32 %bit, i32 1
  ret <2 x i32> %result
}
