// What crosses lanes is unsupported on the host, and only when it runs.
//
// RUN: wavecheck cross %s --target host -e 'BUFFER: v u32[2] = iota' -e 'LAUNCH: swap<<<1, 2>>>(v, 0)' \
// RUN:   -e 'EXPECT: v == [1, 2]'
// RUN: not wavecheck cross %s --target host -e 'BUFFER: v u32[2] = iota' -e 'LAUNCH: swap<<<1, 2>>>(v, 1)' --json \
// RUN:   | FileCheck %s
// CHECK: "verdict":"unsupported","findings":[]
#include <hip/hip_runtime.h>

extern "C" __global__ void swap(unsigned *values, unsigned crosses) {
  unsigned mine = values[threadIdx.x] + 1;
  values[threadIdx.x] = crosses ? __shfl_xor(mine, 1) : mine;
}
