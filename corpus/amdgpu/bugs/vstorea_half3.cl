// vstorea_half3 writes three halves, at a stride of four. ROCm 6.4's device library stores a <4 x half> whose last
// element is undefined, so the fourth half is overwritten.
//
// REQUIRES: device-libs
// XFAIL: *
// RUN: wavecheck cross %s --target gfx906 --clang-arg=-cl-std=CL1.2
//
// BUFFER: out f16[4] = 7.0
// LAUNCH: three<<<1, 1>>>(out, 1.0f32)
// EXPECT: out == [1.0, 2.0, 3.0, 7.0]
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void three(global half *out, float one) { vstorea_half3(one * (float3)(1, 2, 3), 0, out); }
