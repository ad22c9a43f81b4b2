// 128 calls to functions that stay functions.
__attribute__((noinline)) uint scramble(uint x, uint key) { return (x ^ key) * 2654435761u + (x >> 15); }
__attribute__((noinline)) uint twice(uint x, uint key) { return scramble(x, key) - scramble(key, x); }

kernel void k(global const uint *in, global uint *out, uint n) {
  uint i = get_global_id(0), x = in[i];
  for (uint round = 0; round < 32; round++) x = scramble(twice(x, i), round);
  out[i] = x;
}
