; LLVM 22 multiplies a uniform value by the count of lanes with `s_mul_hi_u32`, which came with gfx9. Its own assembler is the judge.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx803 %s -o %t.s
; RUN: llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx803 %t.s

define amdgpu_kernel void @k(ptr addrspace(1) %out, i64 %x) {
  %sum = call i64 @llvm.amdgcn.wave.reduce.add.i64(i64 %x, i32 1)
  store i64 %sum, ptr addrspace(1) %out
  ret void
}
