// A hash, mixed for 256 rounds.
kernel void k(global const uint *in, global uint *out, uint n) {
  uint i = get_global_id(0), x = in[i], y = i;
  for (uint round = 0; round < 256; round++) {
    x = x * 1664525u + 1013904223u;
    y = (y ^ x >> 13) + (x << 3);
  }
  out[i] = x ^ y;
}
