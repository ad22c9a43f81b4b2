// On SPIR-V and in the reference, a barrier orders only the storage classes that it names.
//
// REQUIRES: llvm-22
// RUN: wavecheck cross %s --target spirv64 --check races -D CLASS=CLK_GLOBAL_MEM_FENCE
// RUN: not wavecheck cross %s --target spirv64 --check races -D CLASS=CLK_LOCAL_MEM_FENCE | FileCheck %s
// CHECK: data-race: {{.*}} of buffer `words`
// CHECK: note: the source may be at fault
//
// BUFFER: words u32[256] = 0
// LAUNCH: swap<<<1, 128>>>(words)
kernel void swap(global uint *words) {
  uint id = get_local_id(0);
  words[id] = id;
  barrier(CLASS);
  words[128 + id] = words[id ^ 64];
}
