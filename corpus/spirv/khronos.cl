// The Khronos translator is a build like any other, and brings its own LLVM.
//
// REQUIRES: llvm-22
// RUN: wavecheck cross %s --target spirv64,spirv64:khronos,spirv32:khronos | FileCheck %s
// CHECK: pass: 1 launch on spirv64{{.*}}, spirv64:khronos{{.*}}, spirv32:khronos
//
// BUFFER: out u32[4]
// LAUNCH: squares<<<2, 2>>>(out)
// EXPECT: out == [0, 1, 4, 9]

kernel void squares(global uint *out) {
  uint id = get_global_id(0);
  out[id] = id * id;
}
