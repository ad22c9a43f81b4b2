// Following a list that has a cycle ends at a limit on steps, and at one on time.
//
// RUN: not wavecheck cross %s --max-steps 10000 | FileCheck %s
// RUN: not wavecheck cross %s --timeout 0.1 | FileCheck %s
// CHECK-COUNT-3: timeout:
//
// BUFFER: next i32[4] = [-1, 2, 3, 1]
// LAUNCH: walk<<<1, 2>>>(next)
#include <hip/hip_runtime.h>

extern "C" __global__ void walk(const volatile int *next) {
  for (int node = threadIdx.x; node >= 0;) node = next[node];
}
