; LLVM 22 gives the integers of OpenCL's `all` straight to `OpAll`, which takes Booleans, so the module is invalid.
;
; REQUIRES: spirv-tools
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target spirv64 -o %t.spv
; RUN: spirv-val %t.spv

target triple = "spirv64-unknown-unknown"

declare spir_func i32 @_Z3allDv2_c(<2 x i8>)

define spir_kernel void @k(ptr addrspace(1) %out, <2 x i8> %x) {
  %result = call spir_func i32 @_Z3allDv2_c(<2 x i8> %x)
  store i32 %result, ptr addrspace(1) %out
  ret void
}
