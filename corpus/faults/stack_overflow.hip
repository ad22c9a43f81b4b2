// A recursion that fits in a large stack and not in a small one.
//
// RUN: wavecheck cross %s --stack-size 200000
// RUN: not wavecheck cross %s --stack-size 1024 | FileCheck %s
// CHECK-COUNT-3: stack-overflow:
//
// BUFFER: depth u32[1] = 500
// LAUNCH: descend<<<1, 1>>>(depth)
// EXPECT: depth == 1125182089
#include <hip/hip_runtime.h>

__device__ __attribute__((noinline)) unsigned fold(unsigned n) { return n == 0 ? 1 : fold(n - 1) * 3 ^ n; }

extern "C" __global__ void descend(unsigned *depth) { *depth = fold(*depth); }
