// Long branches, tail calls and a stack that grows at run time.
//
// REQUIRES: llvm-20+
// RUN: wavecheck cross %s --target host,gfx906,gfx1100,gfx1201 --opt O0,O2 --llc-arg=-amdgpu-s-branch-bits=5
//
// BUFFER: out u32[70]
// LAUNCH: count<<<1, 70>>>(out)
#include <hip/hip_runtime.h>

__device__ __noinline__ unsigned triangle(unsigned n) {
  volatile unsigned *words = (unsigned *)__builtin_alloca(4 * (n + 1));
  words[0] = 0;
  for (unsigned at = 1; at <= n; at++) words[at] = words[at - 1] + at;
  return words[n];
}
__device__ __noinline__ unsigned onward(unsigned n) { return triangle(n % 23); }

__global__ void count(unsigned *out) {
  unsigned sum = 0;
  for (unsigned step = 0; step < threadIdx.x % 5; step++) sum += step % 2 ? onward(threadIdx.x + sum) : sum / (step + 3) + 9;
  out[threadIdx.x] = sum;
}
