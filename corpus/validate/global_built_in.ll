; LLVM puts this built-in in global memory and casts its address, where no work-item can have its own.
;
; REQUIRES: llvm-22
; RUN: not wavecheck validate %s --target spirv64 | FileCheck %s
; CHECK: unsupported @k {{.*}} the address of a built-in in global memory

@__spirv_BuiltInGlobalInvocationId = external addrspace(1) constant <3 x i64>, align 32

define spir_kernel void @k(ptr addrspace(1) %out) {
  %words = load <6 x i32>, ptr addrspace(1) @__spirv_BuiltInGlobalInvocationId, align 32
  %low = extractelement <6 x i32> %words, i64 0
  store i32 %low, ptr addrspace(1) %out
  ret void
}
