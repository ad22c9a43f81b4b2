// For llvm.umul.with.overflow, version 15 of the Khronos translator divides the product by the first factor and compares
// the quotient with that same factor, so it sees an overflow whenever the factors differ.
//
// XFAIL: *
// RUN: clang-15 -target spir64 -O0 -emit-llvm -c %s -o %t.bc
// RUN: llvm-spirv-15 %t.bc -o %t.spv
// RUN: wavecheck run %t.spv --plan %s
//
// BUFFER: out u32[2]
// LAUNCH: product<<<1, 1>>>(out, 6, 7)
// EXPECT: out == [42, 0]
kernel void product(global uint *out, uint x, uint y) {
  uint low;
  out[1] = __builtin_umul_overflow(x, y, &low);
  out[0] = low;
}
