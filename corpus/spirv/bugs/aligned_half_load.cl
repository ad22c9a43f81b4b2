// vloada_half3 steps by four halves. LLVM 22 selects vload_halfn, which steps by three.
//
// XFAIL: llvm-22
// RUN: wavecheck cross %s --target spirv64
//
// BUFFER: in f16[8] = iota
// BUFFER: out f32[1]
// LAUNCH: second<<<1, 1>>>(in, out)
// EXPECT: out == 4
kernel void second(global half *in, global float *out) { *out = vloada_half3(1, in).x; }
