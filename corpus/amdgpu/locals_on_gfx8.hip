// At O0 a function reaches its locals through flat pointers, for which gfx8 must load an aperture.
//
// RUN: wavecheck cross %s --target gfx803 --opt O0
//
// BUFFER: out u32[2]
// LAUNCH: k<<<1, 2>>>(out)
// EXPECT: out == [5, 6]

__device__ __attribute__((noinline)) unsigned add_five(unsigned x) { return x + 5; }

extern "C" __global__ void k(unsigned *out) { out[threadIdx.x] = add_five(threadIdx.x); }
