// The sum of each work-group's inputs, as a tree in shared memory.
kernel void k(global const uint *in, global uint *out, uint n) {
  local uint sums[256];
  uint own = get_local_id(0);
  sums[own] = in[get_global_id(0)] + in[n + get_global_id(0)];
  for (uint width = get_local_size(0) / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own < width) sums[own] += sums[own + width];
  }
  if (own == 0) out[get_group_id(0)] = sums[0];
}
