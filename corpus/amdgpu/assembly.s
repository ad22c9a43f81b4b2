// A kernel in assembly. With no metadata, it takes all its arguments as one struct.
//
// RUN: wavecheck compile %s -o %t && wavecheck run %t --plan %s
// RUN: llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx906 -filetype=obj %s | wavecheck run - --plan %s
// RUN: wavecheck inspect %t --disasm | FileCheck %s
// CHECK:      squares:
// CHECK-NEXT: s_load_dwordx2 s[0:1], s[0:1], 0x0
// CHECK:      s_waitcnt lgkmcnt(0)
//
// BUFFER: out u32[4]
// LAUNCH: squares<<<1, 4>>>(out)
// EXPECT: out == [0, 1, 4, 9]

.amdgcn_target "amdgcn-amd-amdhsa--gfx906"
.text
.globl squares
.p2align 8
.type squares,@function
squares:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_mul_u32_u24 v1, v0, v0
  v_lshlrev_b32 v0, 2, v0
  s_waitcnt lgkmcnt(0)
  global_store_dword v0, v1, s[0:1]
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel squares
  .amdhsa_kernarg_size 8
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 2
.end_amdhsa_kernel
