// Which lanes see the store depends on the size of a wave. The mismatch says unasked that the kernel races.
//
// RUN: not wavecheck cross %s --target gfx906,gfx1100 | FileCheck %s
// CHECK: mismatch
// CHECK: may depend on a data race in gfx1100
//
// BUFFER: values u32[64] = iota
// LAUNCH: mirror<<<1, 64>>>(values)
#include <hip/hip_runtime.h>

extern "C" __global__ void mirror(unsigned *values) { values[threadIdx.x] = values[63 - threadIdx.x]; }
