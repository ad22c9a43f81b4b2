// Built-ins that take a generic pointer, whose names clang 22 and ROCm's libraries mangle differently.
//
// REQUIRES: device-libs
// RUN: wavecheck cross %s --target gfx906 --opt O0,O2
//
// BUFFER: in f32[4] = [1.25, -0.25, 3.0, 7.5]
// BUFFER: out f32[8]
// BUFFER: word i32[2] = [5, 0]
// LAUNCH: split<<<1, 1>>>(in, out, word)
// EXPECT: out == [0.25, 0.75, 0.0, 0.5, 1.0, -1.0, 3.0, 7.0]
// EXPECT: word == [9, 1]

kernel void split(global const float *in, global float *out, global atomic_int *word) {
  float4 whole;
  vstore4(fract(vload4(0, (const float *)in), (float4 *)&whole), 0, (float *)out);
  vstore4(whole, 1, (float *)out);
  int expected = 5;
  bool swapped = atomic_compare_exchange_strong_explicit(word, &expected, 9, memory_order_relaxed, memory_order_relaxed);
  atomic_store(word + 1, swapped);
}
