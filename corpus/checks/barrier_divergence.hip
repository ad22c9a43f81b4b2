// The work-items past the count skip a barrier that the others reach. With a full count, all reach it.
//
// RUN: not wavecheck cross %s --target spirv64 | FileCheck %s
// CHECK:      barrier-divergence:
// CHECK-NEXT:   in spirv64, kernel reverse ({{.*}}barrier_divergence.hip:[[#@LINE+6]])
// CHECK-NEXT:   at {{.*}}OpControlBarrier
//
// BUFFER: values u32[96] = iota
// LAUNCH: reverse<<<1, 96>>>(values, 96)
// EXPECT: values[0..2] == [95, 94]
// LAUNCH: reverse<<<1, 96>>>(values, 70)
#include <hip/hip_runtime.h>

extern "C" __global__ void reverse(unsigned *values, unsigned count) {
  if (threadIdx.x >= count) return;
  unsigned value = values[count - 1 - threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = value;
}
