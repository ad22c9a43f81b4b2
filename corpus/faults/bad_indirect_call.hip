// One lane calls an address that is inside a function, and not its start.
//
// RUN: not wavecheck cross %s | FileCheck %s
// CHECK-COUNT-3: bad-indirect-call: {{.*[[:space:]].*[[:space:]].*[[:space:]].*}}lane 3
//
// BUFFER: skew u64[4] = [0, 0, 0, 4]
// BUFFER: out u32[4]
// LAUNCH: call<<<1, 4>>>(skew, out)
#include <hip/hip_runtime.h>

__device__ unsigned next(unsigned value) { return value + 1; }
__device__ unsigned (*pointer)(unsigned) = next;

extern "C" __global__ void call(const unsigned long *skew, unsigned *out) {
  auto function = (unsigned (*)(unsigned))((unsigned long)pointer + skew[threadIdx.x]);
  out[threadIdx.x] = function(threadIdx.x);
}
