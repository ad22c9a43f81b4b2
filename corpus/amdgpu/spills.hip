// With few registers, values go to AGPRs where there are any, and else to scratch memory.
//
// REQUIRES: llvm-19+
// RUN: wavecheck compile %s --target gfx908 -o %t && wavecheck inspect %t --disasm | FileCheck %s
// CHECK: v_accvgpr_write_b32
// RUN: wavecheck cross %s --target host,gfx803,gfx900,gfx908,gfx942,gfx1100
//
// BUFFER: rows u32[3072] = random(5)
// LAUNCH: reverse<<<1, 64>>>(rows)
#include <hip/hip_runtime.h>

__global__ __attribute__((amdgpu_num_vgpr(32))) void reverse(volatile unsigned *rows) {
  unsigned words[48];
#pragma unroll
  for (int at = 0; at < 48; at++) words[at] = rows[threadIdx.x * 48 + at];
#pragma unroll
  for (int at = 0; at < 48; at++) rows[threadIdx.x * 48 + at] = words[47 - at] * 3 + words[at];
}
