// A histogram of bytes: in shared memory first, and then in global memory.
kernel void k(global const uint *in, global uint *out, uint n) {
  local uint counts[256];
  uint own = get_local_id(0), word = in[get_global_id(0)];
  counts[own] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int shift = 0; shift < 32; shift += 8) atomic_add(&counts[word >> shift & 255], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&out[own], counts[own]);
}
