// With no plan, one is made up and printed, in a form that can be kept. If it faults everywhere, it was a bad guess.
//
// RUN: wavecheck cross %s -DINDEX=i > %t
// RUN: FileCheck %s < %t
// CHECK: arg0 f32[16384] = edges(
// CHECK: scale<<<2, 64>>>(arg0, 5.0f32, 128u32)
// CHECK: pass: 2 launches
// RUN: grep -v '^pass' %t > %t.plan && wavecheck cross %s -DINDEX=i --target gfx906 --plan %t.plan
//
// RUN: not wavecheck cross %s '-DINDEX=i*count*count' 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: error: the made-up plan does not suit the kernel: it faults in every variant (out-of-bounds
#include <hip/hip_runtime.h>

extern "C" __global__ void scale(float *values, float factor, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[INDEX] *= factor;
}
