; LLVM 22 writes a copy of zero bytes, which SPIR-V forbids.
;
; REQUIRES: llvm-22, spirv-tools
; RUN: wavecheck cross %s --target spirv64 2>&1 | FileCheck %s -DLABEL='warning: spirv64'
; RUN: not wavecheck cross %s --target spirv64 --check valid | FileCheck %s -DLABEL=invalid-module
; RUN: not wavecheck compile %s --check valid -o %t | FileCheck %s -DLABEL=invalid-module
; CHECK: [[LABEL]]: spirv-val rejects the module: {{.*}}OpCopyMemorySized
;
; BUFFER: from u8[1] = 1
; BUFFER: to u8[1] = 2
; LAUNCH: k<<<1, 1>>>(from, to)
; EXPECT: to == 2

define spir_kernel void @k(ptr addrspace(1) %from, ptr addrspace(1) %to) {
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) %to, ptr addrspace(1) %from, i64 0, i1 false)
  ret void
}
