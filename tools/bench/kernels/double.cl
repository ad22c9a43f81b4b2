// A spring, stepped 128 times in double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global const uint *in, global uint *out, uint n) {
  uint i = get_global_id(0);
  double place = in[i] * 0x1p-32, speed = 0, stiffness = in[n + i] * 0x1p-34;
  for (int step = 0; step < 128; step++) {
    speed = fma(speed, 0.999, -stiffness * place);
    place += 0.125 * speed;
  }
  out[i] = as_ulong(place) >> 16;
}
