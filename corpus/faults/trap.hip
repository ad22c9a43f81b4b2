// The first launch satisfies the assertion, and the second does not.
//
// RUN: not wavecheck cross %s --target gfx906,gfx1100,host | FileCheck %s
// CHECK-COUNT-3: trap: {{.*[[:space:]].*}}kernel below ({{.*}}trap.hip:[[#@LINE+4]])
//
// BUFFER: in u32[8] = iota
// LAUNCH: below<<<1, 8>>>(in, 8)
// LAUNCH: below<<<1, 8>>>(in, 7)
#include <hip/hip_runtime.h>

extern "C" __global__ void below(const unsigned *in, unsigned limit) {
  if (in[threadIdx.x] >= limit) __trap();
}
