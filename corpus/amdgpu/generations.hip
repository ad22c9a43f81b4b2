// One source with calls, a stack, LDS, flat pointers, atomics and every width of arithmetic, on each instruction set
// and each generic target, against the host.
//
// REQUIRES: llvm-22+
// DEFINE: %{cross} = wavecheck cross %s --target host
// RUN: %{cross} --target gfx803,gfx810,gfx900,gfx904,gfx908,gfx90a,gfx950,gfx1010,gfx1036:wave64,gfx1151,gfx1200,gfx1201:wave64
// RUN: %{cross} --target gfx9-generic,gfx9-4-generic,gfx10-1-generic,gfx10-3-generic,gfx11-generic,gfx12-generic --opt Os
// RUN: %{cross} --target gfx906,gfx1201 --opt O0,O3 --llc-arg=-global-isel --llc-arg=-global-isel-abort=0
// RUN: %{cross} --target gfx906,gfx1030 --opt O1 --llc-arg=-mattr=+enable-flat-scratch
// RUN: %{cross} --target gfx1100 --llc-arg=-mattr=-real-true16 --clang-arg=-mcode-object-version=4
//
// BUFFER: in u64[96] = edges(1)
// BUFFER: out u64[96]
// BUFFER: total u32[1] = 0
// LAUNCH: mix<<<1, 96>>>(in, out, total)
#include <hip/hip_runtime.h>

using u64 = unsigned long long;

__device__ __noinline__ unsigned follow(const unsigned *words, unsigned depth) {
  return depth == 0 ? *words : follow(words + (*words & 1), depth - 1) * 3 + depth;
}

__global__ void mix(const u64 *in, u64 *out, unsigned *total) {
  __shared__ unsigned shared[100];
  unsigned id = threadIdx.x, own[4];
  u64 x = in[id], y = in[95 - id] | 1;
  for (int at = 0; at < 4; at++) shared[96 + at] = at, own[at] = x >> 8 * at;
  shared[id] = y;
  __syncthreads();
  const unsigned *words = id % 3 == 0 ? own : id % 3 == 1 ? shared + id : (const unsigned *)in + id;
  _Float16 half = (_Float16)(short)x * (_Float16)0.01f + (_Float16)(unsigned char)y;
  u64 floats = (int)half + (u64)((float)(unsigned)x / (float)y) + (u64)__builtin_sqrt((double)x);
  out[id] = x / y + (long long)x % 1000 + follow(words, id % 4) + floats + (unsigned short)(x * y) / 7;
  atomicAdd(total, __popcll(x));
}
