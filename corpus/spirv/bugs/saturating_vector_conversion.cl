// LLVM 22 reads the signedness of a vector's components wrongly here, and selects OpSatConvertUToS.
//
// XFAIL: llvm-22
// RUN: wavecheck cross %s --target spirv64
//
// BUFFER: in i32[2] = [-5, -500]
// BUFFER: out i8[2]
// LAUNCH: narrow<<<1, 1>>>(in, out)
// EXPECT: out == [-5, -128]
kernel void narrow(global int2 *in, global char2 *out) { *out = convert_char2_sat(*in); }
