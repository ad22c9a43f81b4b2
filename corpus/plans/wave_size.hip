// A kernel that can see its wave size is compared only within one size, and SPIR-V runs once for each.
//
// RUN: wavecheck cross %s | FileCheck %s
// CHECK: pass: 1 launch on spirv64 wave32, spirv64 wave64, gfx906, gfx1100; 128 values compared
//
// Each size has a reference of its own. Where that cannot run, nothing is left to compare with.
// RUN: wavecheck cross %s --target gfx906,gfx1100 | FileCheck %s --check-prefix=EACH
// EACH: 128 values compared with the reference
// RUN: not wavecheck cross %s --target gfx906,gfx1100 -DASSEMBLY 2>&1 | FileCheck %s --check-prefix=ALONE
// ALONE: error: {{.*}}no two variants have the same one
//
// BUFFER: out u32[128]
// LAUNCH: vote<<<1, 128>>>(out)
#include <hip/hip_runtime.h>

extern "C" __global__ void vote(unsigned *out) {
#ifdef ASSEMBLY
  asm volatile("s_nop 0");
#endif
  out[threadIdx.x] = __popcll(__ballot(threadIdx.x % 3 == 0)); }
