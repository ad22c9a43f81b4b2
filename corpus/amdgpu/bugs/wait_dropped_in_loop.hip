// The store at the end of one round must be waited for before the barrier that starts the next. LLVM 22 leaves out the
// `s_waitcnt lgkmcnt(0)` that the barrier's release fence asks for, so another wave can read the old value.
//
// XFAIL: llvm-22
// RUN: wavecheck cross %s --target gfx1030
//
// BUFFER: out u32[128]
// LAUNCH: rotate<<<1, 128>>>(out, 3)
#include <hip/hip_runtime.h>

__global__ void rotate(unsigned *out, unsigned rounds) {
  __shared__ unsigned ring[128];
  unsigned value = ring[threadIdx.x] = threadIdx.x;
  __syncthreads();
#pragma nounroll
  do {
    __syncthreads();
    value += ring[(threadIdx.x + 50) % 128];
    __syncthreads();
    ring[threadIdx.x] = value;
  } while (--rounds);
  out[threadIdx.x] = value;
}
