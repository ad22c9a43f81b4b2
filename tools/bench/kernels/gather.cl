// Eight loads, each from a place that the last one chose.
kernel void k(global const uint *in, global uint *out, uint n) {
  uint i = get_global_id(0), x = in[i], sum = 0;
  for (int step = 0; step < 8; step++) {
    x = in[(x + step) & (n - 1)];
    sum += x;
  }
  out[i] = sum;
}
