// With no plan, one is made up and printed, in a form that can be kept. Its inputs are ones on which the source is
// defined. If there are none, and a plain guess faults everywhere, that was a bad guess.
//
// RUN: wavecheck cross %s -DINDEX=i > %t
// RUN: FileCheck %s < %t
// CHECK: BUFFER: arg0_0 f32[256] = random(
// CHECK: LAUNCH: scale<<<2, 64>>>(arg0_0, {{.*}}f32, 128i32)
// CHECK: pass: 3 launches
// RUN: grep -v '^pass' %t > %t.plan && wavecheck cross %s -DINDEX=i --target gfx906 --plan %t.plan
//
// RUN: wavecheck cross %s '-DINDEX=i*count*count' --target gfx906
// RUN: not wavecheck cross %s '-DINDEX=i+1000000' 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: error: the made-up plan does not suit the kernel: it faults in every variant (out-of-bounds
#include <hip/hip_runtime.h>

extern "C" __global__ void scale(float *values, float factor, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[INDEX] *= factor;
}
