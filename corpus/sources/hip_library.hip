// HIP's full maths, through ROCm's device libraries on AMDGPU and through OpenCL.std on SPIR-V.
//
// REQUIRES: device-libs
//
// BUFFER: singles f32[3] = [0.5, 1.0, 2.0]
// BUFFER: doubles f64[3] = [0.5, 1.0, 2.0]
// TOLERANCE: singles within 8 ulp
// TOLERANCE: doubles within 8 ulp
// LAUNCH: maths<<<1, 3>>>(singles, doubles)
// EXPECT: singles == [0.46211715726000974, 0.7615941559557649, 0.9640275800758169] within 5 ulp
// EXPECT: doubles == [0.479425538604203, 0.8414709848078965, 0.9092974268256817] within 4 ulp
#include <hip/hip_runtime.h>

extern "C" __global__ void maths(float *singles, double *doubles) {
  singles[threadIdx.x] = tanhf(singles[threadIdx.x]);
  doubles[threadIdx.x] = sin(doubles[threadIdx.x]);
}
