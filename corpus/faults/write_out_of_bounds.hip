// A store before a buffer, which the JSON report places by buffer and index.
//
// RUN: not wavecheck cross %s --json | FileCheck %s
// CHECK-COUNT-3: "kind":"out-of-bounds"{{[^{]*}}"buffer":"out","index":-2,"memory_address":"0x{{[^{]*}}"lane":1
//
// BUFFER: out u16[32]
// LAUNCH: stride<<<1, 2>>>(out, -2)
#include <hip/hip_runtime.h>

extern "C" __global__ void stride(unsigned short *out, int step) { out[(int)threadIdx.x * step] = 1; }
