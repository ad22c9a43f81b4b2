// A product of matrices 128 deep, in tiles of 16 by 16 that pass through shared memory.
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global const uint *in, global uint *out, uint n) {
  local float a[16][16], b[16][16];
  uint x = get_local_id(0) % 16, y = get_local_id(0) / 16;
  uint column = get_group_id(0) % 8 * 16 + x, row = get_group_id(0) / 8 * 16 + y;
  float sum = 0;
  for (uint tile = 0; tile < 128; tile += 16) {
    a[y][x] = in[(row * 128 + tile + x) & (n - 1)] >> 24;
    b[y][x] = in[n + (((tile + y) * 128 + column) & (n - 1))] >> 24;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 16; j++) sum += a[y][j] * b[j][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = as_uint(sum);
}
