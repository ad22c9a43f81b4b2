// A reduction that leaves out the barrier between its steps, and the same with it.
//
// RUN: not wavecheck cross %s --check races -DSYNC= | FileCheck %s
// RUN: wavecheck cross %s --check races -DSYNC="__syncthreads()" --opt O0,O2
// CHECK:      data-race:
// CHECK-NEXT:   in spirv64, kernel total
// CHECK:        in gfx906, kernel total
// CHECK-NEXT:   at {{.*}} ds_{{.*}}race_shared.hip:[[#]])
// CHECK-NEXT:     by work-group (0, 0, 0)
// CHECK-NEXT:   and at {{.*}} ds_{{.*}}race_shared.hip:[[#]])
// CHECK:        in gfx1100, kernel total
//
// BUFFER: values u32[256] = iota
// LAUNCH: total<<<1, 256>>>(values)
// EXPECT: values[0] == 32640
#include <hip/hip_runtime.h>

extern "C" __global__ void total(unsigned *values) {
  __shared__ unsigned partial[256];
  partial[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  for (unsigned half = 128; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    SYNC;
  }
  if (threadIdx.x == 0) values[0] = partial[0];
}
