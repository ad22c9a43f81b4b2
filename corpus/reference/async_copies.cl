// Every other pair goes to local memory, and comes back doubled.
//
// RUN: wavecheck cross %s --target reference,gfx906
//
// BUFFER: in u16[12] = iota
// BUFFER: out u16[6]
// LAUNCH: k<<<1, 3>>>(in, out)
// EXPECT: out == [0, 2, 8, 10, 16, 18]

kernel void k(global const ushort2 *in, global ushort2 *out) {
  local ushort2 pairs[3];
  event_t done = async_work_group_strided_copy(pairs, in, 3, 2, 0);
  wait_group_events(1, &done);
  pairs[get_local_id(0)] *= (ushort)2;
  barrier(CLK_LOCAL_MEM_FENCE);
  done = async_work_group_copy(out, pairs, 3, 0);
  wait_group_events(1, &done);
}
