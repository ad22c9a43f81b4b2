; With no descriptor, a kernel's registers follow from its attributes, and `opt` adds to those.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s | FileCheck %s
; CHECK: 1 pass, 0 findings, 0 undecided, 0 unsupported
;
; RUN: opt -mtriple=amdgcn-amd-amdpal -passes=amdgpu-attributor -S %s | llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  store i32 %x, ptr addrspace(1) %out
  ret void
}
