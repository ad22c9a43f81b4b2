// At O2, LLVM 22 fuses these loops into one, and work-items come to the barrier in different rounds of it. They all come
// equally often, so this is no divergent barrier.
// RUN: wavecheck cross %s --target spirv64 --opt O0,O2 --check all
//
// BUFFER: stop u32[1] = 0
// BUFFER: out u32[4]
// LAUNCH: settle<<<1, 4>>>(stop, out)
// EXPECT: out == [9, 9, 9, 12]
kernel void settle(global uint *stop, global uint *out) {
  uint x = get_local_id(0), rounds = 0;
  do {
    do x++; while (x % 3);
    barrier(CLK_GLOBAL_MEM_FENCE);
  } while (++rounds < *stop + 3);
  out[get_local_id(0)] = x;
}
