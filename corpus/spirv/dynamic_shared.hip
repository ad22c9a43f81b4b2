// Dynamic shared memory follows the static, in both flavours, and its end is checked.
// RUN: wavecheck cross %s --target spirv64,amdgcnspirv --opt O0,O2 --check all
// RUN: not wavecheck cross %s --target spirv64,amdgcnspirv -e 'BUFFER: out u32[4]' -e 'LAUNCH: turn<<<1, 4, 8>>>(out)' 2>&1 | FileCheck %s
// CHECK-COUNT-2: out-of-bounds
//
// BUFFER: out u32[4]
// LAUNCH: turn<<<1, 4, 16>>>(out)
// EXPECT: out == [103, 102, 101, 100]
#include <hip/hip_runtime.h>

extern "C" __global__ void turn(unsigned *out) {
  extern __shared__ unsigned dynamic[];
  __shared__ unsigned base;
  if (threadIdx.x == 0) base = 100;
  dynamic[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = base + dynamic[3 - threadIdx.x];
}
