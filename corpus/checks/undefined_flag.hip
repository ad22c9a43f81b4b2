// A flag that nothing wrote is only ever tested against zero, so every garbage but zero takes the same branch.
//
// RUN: not wavecheck cross %s --check undefined | FileCheck %s
// CHECK-COUNT-3: undefined-value: `out[0]` depends on shared memory that nothing wrote
//
// BUFFER: in u32[8] = iota
// BUFFER: out u32[1]
// LAUNCH: contains<<<1, 8>>>(in, 9, out)
#include <hip/hip_runtime.h>

extern "C" __global__ void contains(const unsigned *in, unsigned wanted, unsigned *out) {
  __shared__ unsigned found;
  if (in[threadIdx.x] == wanted) found = wanted;
  __syncthreads();
  if (threadIdx.x == 0) *out = found ? 1 : 2;
}
