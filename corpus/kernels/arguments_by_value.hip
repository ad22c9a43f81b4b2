// Scalars of every width, a vector, and a struct with padding, a nested array and a pointer.
//
// RUN: wavecheck cross %s --target spirv64,gfx906,gfx1100,host --opt O0,O2
//
// BUFFER: ints i64[8]
// BUFFER: reals f64[4]
// LAUNCH: unpack<<<1, 1>>>(-3, 60000, 1.5, {7i8, -2.25f64, {1i16, -2i16, 3i16}, reals}, {4, 5}, -5000000000, ints)
// EXPECT: ints == [-3, 60000, 7, 1, -2, 3, 45, -5000000000]
// EXPECT: reals[0..2] == [1.5, -2.25]
#include <hip/hip_runtime.h>

struct Settings {
  signed char tag;
  double scale;
  short taps[3];
  double *reals;
};

extern "C" __global__ void unpack(signed char small, unsigned short medium, float real, Settings settings, int2 pair,
                                  long long large, long long *ints) {
  ints[0] = small;
  ints[1] = medium;
  ints[2] = settings.tag;
  for (int k = 0; k < 3; ++k) ints[3 + k] = settings.taps[k];
  ints[6] = pair.x * 10 + pair.y;
  ints[7] = large;
  settings.reals[0] = real;
  settings.reals[1] = settings.scale;
}
