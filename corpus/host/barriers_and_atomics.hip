// The host takes turns at barriers, and has shared memory of both kinds and atomics.
//
// RUN: wavecheck cross %s --target host,gfx906
//
// BUFFER: in u32[512] = iota
// BUFFER: total u64[1] = 0
// BUFFER: largest u32[2] = 0
// LAUNCH: reduce<<<2, 256, 1024>>>(in, total, largest)
// EXPECT: total == 130816
// EXPECT: largest == [255, 511]
#include <hip/hip_runtime.h>

extern "C" __global__ void reduce(const unsigned *in, unsigned long long *total, unsigned *largest) {
  extern __shared__ unsigned partial[];
  __shared__ unsigned most;
  if (threadIdx.x == 0) most = 0;
  partial[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  atomicMax(&most, partial[threadIdx.x]);
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) {
    atomicAdd(total, (unsigned long long)partial[0]);
    largest[blockIdx.x] = most;
  }
}
