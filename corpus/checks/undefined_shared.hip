// A histogram whose last bin is never cleared. Garbage that reaches no buffer is no finding.
//
// RUN: not wavecheck cross %s --check undefined --opt O0,O2 -DSHOWN=4 | FileCheck %s
// RUN: wavecheck cross %s --check undefined --opt O0,O2 -DSHOWN=3
// CHECK-COUNT-6: undefined-value: `counts[3]` depends on shared memory that nothing wrote
//
// BUFFER: counts u32[4]
// LAUNCH: histogram<<<1, 32>>>(counts, 3)
// EXPECT: counts[0..3] == 8
#include <hip/hip_runtime.h>

extern "C" __global__ void histogram(unsigned *counts, unsigned cleared) {
  __shared__ unsigned bins[4];
  if (threadIdx.x < cleared) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x % 4], 1);
  __syncthreads();
  if (threadIdx.x < SHOWN) counts[threadIdx.x] = bins[threadIdx.x];
}
