// Two loads and a store, with next to no arithmetic.
kernel void k(global const uint *in, global uint *out, uint n) {
  size_t i = get_global_id(0);
  out[i] = 3 * in[i] + in[n + i];
}
