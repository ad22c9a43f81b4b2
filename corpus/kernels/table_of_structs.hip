// Function pointers beside data in a relocated table, called in a loop with a different chain in each lane.
//
// RUN: wavecheck cross %s --target spirv64,amdgcnspirv,gfx906,gfx1100,host --opt O0,O2
//
// BUFFER: values i32[6] = [10, -10, 7, 0, 100, -1]
// LAUNCH: chain<<<1, 6>>>(values)
// EXPECT: values == [15, 30, -36, 7, 2, -21]
#include <hip/hip_runtime.h>

struct Rule {
  int operand;
  int (*apply)(int, int);
};

__device__ int plus(int a, int b) { return a + b; }
__device__ int times(int a, int b) { return a * b; }
__device__ int at_least(int a, int b) { return a > b ? a : b; }

__device__ Rule rules[] = {{5, plus}, {-3, times}, {2, at_least}};

extern "C" __global__ void chain(int *values) {
  int value = values[threadIdx.x];
  for (unsigned step = 0; step <= threadIdx.x; ++step) {
    const Rule &rule = rules[(threadIdx.x + step) % 3];
    value = rule.apply(value, rule.operand);
  }
  values[threadIdx.x] = value;
}
