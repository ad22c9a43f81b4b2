// Each work-item calls a different function through a table. The loader has to relocate the table on AMDGPU, and on
// SPIR-V it holds OpConstantFunctionPointerINTEL.
//
// RUN: wavecheck cross %s --target spirv64,gfx906,gfx1100,host --opt O0,O2
//
// BUFFER: choice u32[8] = [0, 1, 2, 3, 3, 2, 1, 0]
// BUFFER: in u32[8] = [7, 12, 0x80000001, 255, 1000, 3, 0xdeadbeef, 64]
// BUFFER: out u32[8]
// LAUNCH: apply<<<2, 4>>>(choice, in, out)
// EXPECT: out == [50, 384, 2, 85, 333, 2, 3585596923, 4097]
//
// BUFFER: choices u32[1024] = random(1, 0, 3)
// BUFFER: values u32[1024] = edges(2)
// LAUNCH: apply<<<8, 128>>>(choices, values, values)
#include <hip/hip_runtime.h>

__device__ unsigned square_plus_one(unsigned value) { return value * value + 1; }
__device__ unsigned rotate_left_5(unsigned value) { return value << 5 | value >> 27; }
__device__ unsigned count_ones(unsigned value) { return __popc(value); }
__device__ unsigned third(unsigned value) { return value / 3; }

__device__ unsigned (*operations[])(unsigned) = {square_plus_one, rotate_left_5, count_ones, third};

extern "C" __global__ void apply(const unsigned *choice, const unsigned *in, unsigned *out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = operations[choice[i]](in[i]);
}
