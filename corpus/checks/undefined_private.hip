// One bit of a private array that was only partly filled decides what is stored.
//
// RUN: not wavecheck cross %s --check undefined | FileCheck %s
// CHECK-COUNT-3: undefined-value: `out[0]` depends on private memory that nothing wrote
//
// BUFFER: out u32[1]
// LAUNCH: peek<<<1, 1>>>(out, 40, 50)
#include <hip/hip_runtime.h>

extern "C" __global__ void peek(unsigned *out, unsigned filled, unsigned at) {
  volatile unsigned slots[64];
  for (unsigned i = 0; i < filled; ++i) slots[i] = i;
  *out = slots[at] >> 9 & 1;
}
