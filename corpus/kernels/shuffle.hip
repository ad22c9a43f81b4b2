// Shuffles within segments of eight lanes. Only the first lane of a segment sets the value that is broadcast, and what
// the others hold must not matter.
//
// RUN: wavecheck cross %s --target spirv64,gfx906,gfx1100 --opt O0,O2 --check all
//
// BUFFER: in u32[16] = iota
// BUFFER: scan u32[16]
// BUFFER: first u32[16]
// LAUNCH: segments<<<1, 16>>>(in, scan, first)
// EXPECT: scan == [0, 1, 3, 6, 10, 15, 21, 28, 8, 17, 27, 38, 50, 63, 77, 92]
// EXPECT: first[0..8] == 100
// EXPECT: first[8..16] == 108
#include <hip/hip_runtime.h>

__device__ __attribute__((noinline)) unsigned broadcast(unsigned __attribute__((maybe_undef)) value) {
  return __shfl(value, 0, 8);
}

extern "C" __global__ void segments(const unsigned *in, unsigned *scan, unsigned *first) {
  unsigned sum = in[threadIdx.x], place = threadIdx.x % 8;
  for (unsigned distance = 1; distance < 8; distance *= 2) {
    unsigned lower = __shfl_up(sum, distance, 8);
    if (place >= distance) sum += lower;
  }
  scan[threadIdx.x] = sum;

  unsigned leader;
  if (place == 0) leader = sum + 100;
  first[threadIdx.x] = broadcast(leader);
}
