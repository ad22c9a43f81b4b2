// A wrong expectation is shown beside what each variant computed, as values and as bits.
//
// RUN: not wavecheck cross %s | FileCheck %s
// CHECK:      mismatch: `out` is not as expected in spirv64, gfx906, gfx1100: 1 of 4 elements differ
// CHECK:               expected           spirv64, gfx906, gfx1100
// CHECK-NEXT: out[0]   0.0 (0x00000000)   -0.0 (0x80000000)
// CHECK-NEXT: the first was stored at {{.*}}OpStore
//
// BUFFER: out f32[4] = iota
// LAUNCH: negate<<<1, 4>>>(out)
// EXPECT: out == [0.0, -1.0, -2.0, -3.0]
#include <hip/hip_runtime.h>

extern "C" __global__ void negate(float *out) { out[threadIdx.x] = -out[threadIdx.x]; }
