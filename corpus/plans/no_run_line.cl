// A file with a plan and no RUN line is cross-validated on the default targets.
//
// BUFFER: in i32[1024] = edges(1)
// BUFFER: out i32[1024]
// LAUNCH: mix<<<4, 256>>>(in, out)

kernel void mix(global const int *in, global int *out) {
  int value = in[get_global_id(0)];
  out[get_global_id(0)] = value / 7 ^ value % 13 ^ (int)((long)value * value >> 32);
}
