// LLVM 22 narrows a product with `v_fma_mixlo_f16 a, b, 0`. The addend is +0, which turns a product of -0 into +0.
//
// XFAIL: llvm-22
// RUN: wavecheck cross %s --target host,gfx90a
//
// BUFFER: values f32[2] = [-5.0, 0.0]
// BUFFER: out f16[1]
// LAUNCH: narrow<<<1, 1>>>(values, out)
#include <hip/hip_runtime.h>

__global__ void narrow(const float *values, _Float16 *out) { out[threadIdx.x] = values[threadIdx.x] * values[threadIdx.x + 1]; }
