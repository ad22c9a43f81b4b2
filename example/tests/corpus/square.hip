// REQUIRES: example
// RUN: wavecheck cross %s --target %targets
//
// BUFFER: numbers u32[4] = [1, 2, 3, 4]
// LAUNCH: square<<<1, 4>>>(numbers)
// EXPECT: numbers == [1, 4, 9, 16]
#include <hip/hip_runtime.h>

extern "C" __global__ void square(unsigned *numbers) { numbers[threadIdx.x] *= numbers[threadIdx.x]; }
