// Instances of a kernel template, launched by their demangled names.
//
// RUN: wavecheck cross %s --target spirv64,gfx906,gfx1100,host --opt O0,O2
//
// BUFFER: f f32[4] = [1.0, 2.0, 4.0, 8.0]
// BUFFER: f_sums f32[3]
// LAUNCH: stencil::window<float, 2><<<1, 3>>>(f, f_sums)
// EXPECT: f_sums == [3.0, 6.0, 12.0]
//
// BUFFER: d f64[4] = [0.5, 0.25, -1.0, 1e300]
// BUFFER: d_sums f64[2]
// LAUNCH: stencil::window<double, 3><<<1, 2>>>(d, d_sums)
// EXPECT: d_sums == [-0.25, 1e300]
//
// BUFFER: b u8[5] = [200, 100, 1, 2, 3]
// BUFFER: b_sums u8[2]
// LAUNCH: stencil::window<unsigned char, 4><<<2, 1>>>(b, b_sums)
// EXPECT: b_sums == [47, 106]
#include <hip/hip_runtime.h>

namespace stencil {
template <class T, int Width> __global__ void window(const T *in, T *out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  T sum = 0;
  for (int k = 0; k < Width; ++k) sum += in[i + k];
  out[i] = sum;
}

template __global__ void window<float, 2>(const float *, float *);
template __global__ void window<double, 3>(const double *, double *);
template __global__ void window<unsigned char, 4>(const unsigned char *, unsigned char *);
} // namespace stencil
