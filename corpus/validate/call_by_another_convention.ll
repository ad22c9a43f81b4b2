; The SPIR-V back end takes a call by the wrong convention. LLVM's passes delete it, since it is undefined.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target spirv64 | FileCheck %s
; CHECK: 2 pass, 0 findings
; RUN: wavecheck validate %s --target spirv64 --passes instcombine | FileCheck %s --check-prefix=PASSES
; PASSES: 1 pass, 0 findings, 1 undecided

target triple = "spirv64-unknown-unknown"

define spir_func i32 @twice(i32 %x) {
  %result = add i32 %x, %x
  ret i32 %result
}

define spir_func i32 @caller(i32 %x) {
  %result = call i32 @twice(i32 %x)
  ret i32 %result
}
