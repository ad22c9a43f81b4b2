// The Mandelbrot set, at random points, so that neighbours leave the loop at different times.
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global const uint *in, global uint *out, uint n) {
  uint i = get_global_id(0), steps = 0;
  float a = (in[i] & 0xffff) * 0x1.4p-15f - 2.0f, b = (in[i] >> 16) * 0x1p-15f - 1.0f, x = 0, y = 0;
  for (; steps < 128 && x * x + y * y < 4.0f; steps++) {
    float next = x * x - y * y + a;
    y = 2.0f * x * y + b;
    x = next;
  }
  out[i] = steps;
}
