// OpenCL C gives 0 for the offset along an axis that does not exist. Version 15 of the Khronos translator indexes the
// built-in vector with the axis and no guard, and SPIR-V leaves that undefined.
//
// XFAIL: *
// RUN: clang-15 -target spir64 -O2 -emit-llvm -c %s -o %t.bc
// RUN: llvm-spirv-15 %t.bc -o %t.spv
// RUN: wavecheck run %t.spv --plan %s
//
// BUFFER: out u64[1]
// LAUNCH: offset<<<1, 1>>>(out, 3)
// EXPECT: out == 0
kernel void offset(global ulong *out, uint axis) { *out = get_global_offset(axis); }
