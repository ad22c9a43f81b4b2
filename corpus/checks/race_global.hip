// Work-groups update one value in turn. It is a race unless an acquire and a release order them.
//
// RUN: wavecheck cross %s --check races --opt O0,O2
// RUN: not wavecheck cross %s --check races -DPLAIN | FileCheck %s
// CHECK-DAG: data-race: {{.*[[:space:]]*}}in spirv64
// CHECK-DAG: data-race: {{.*[[:space:]]*}}in gfx906
// CHECK-DAG: data-race: {{.*[[:space:]]*}}in gfx1100
//
// BUFFER: turn u32[1] = 0
// BUFFER: value u32[1] = 1
// LAUNCH: relay<<<4, 1>>>(turn, value)
// EXPECT: value == 81
#include <hip/hip_runtime.h>

extern "C" __global__ void relay(unsigned *turn, unsigned *value) {
#ifdef PLAIN
  *value *= 3;
#else
  while (__atomic_fetch_add(turn, 0, __ATOMIC_ACQUIRE) != blockIdx.x) {}
  *value *= 3;
  __atomic_fetch_add(turn, 1, __ATOMIC_RELEASE);
#endif
}
