// On AMDGPU the other built-ins come from a device library, and a missing one is named.
//
// REQUIRES: device-libs
// RUN: wavecheck cross %s
// RUN: not env WAVECHECK_DEVICE_LIBS=%t wavecheck cross %s --target gfx906 2>&1 | FileCheck %s
// CHECK: opencl_library.cl calls the built-in `cbrt`, but WAVECHECK_DEVICE_LIBS names {{.*}}, which has no ocml.bc
//
// BUFFER: values f32[4] = [27.0, -8.0, 0.001, 2.0]
// TOLERANCE: values within 4 ulp
// LAUNCH: roots<<<1, 4>>>(values)
// EXPECT: values == [3.0, -2.0, 0.1, 1.2599210498948732] within 2 ulp

kernel void roots(global float *values) { values[get_global_id(0)] = cbrt(values[get_global_id(0)]); }
