// One wave waits at a barrier for another, which waits for a flag that is set only after the barrier.
//
// RUN: not wavecheck cross %s --max-steps 200000 | FileCheck %s
// CHECK-COUNT-3: {{^timeout|^barrier-divergence}}:
//
// BUFFER: flag u32[1] = 0
// LAUNCH: standoff<<<1, 128>>>(flag)
#include <hip/hip_runtime.h>

extern "C" __global__ void standoff(unsigned *flag) {
  if (threadIdx.x >= 64)
    while (!atomicAdd(flag, 0)) {}
  __syncthreads();
  atomicExch(flag, 1);
}
