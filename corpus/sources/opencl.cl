// OpenCL's ids, barriers and local arguments need no device library.
//
// RUN: env WAVECHECK_DEVICE_LIBS=%t wavecheck cross %s --target spirv64,spirv32,gfx906,gfx1100,host --opt O0,O2
//
// BUFFER: in u32[8] = iota
// BUFFER: out u32[8]
// BUFFER: shape u64[6]
// LAUNCH: mirror<<<(2, 1), (2, 2)>>>(in, out, local(16), shape) offset (10, 20)
// EXPECT: out == [5, 4, 7, 6, 1, 0, 3, 2]
// EXPECT: shape == [2, 4, 2, 2, 13, 21]

kernel void mirror(global const uint *in, global uint *out, local uint *tile, global ulong *shape) {
  size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
  size_t mine = get_local_id(1) * get_local_size(0) + get_local_id(0);
  tile[mine] = in[y * 4 + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[y * 4 + x] = tile[3 - mine];
  if (get_group_id(0) == 1 && mine == 3) {
    shape[0] = get_work_dim();
    shape[1] = get_global_size(0);
    shape[2] = get_global_size(1);
    shape[3] = get_num_groups(0);
    shape[4] = get_global_id(0);
    shape[5] = get_global_id(1);
  }
}
