// Several toolchains in one comparison. They write different versions of the code object.
//
// RUN: wavecheck cross %s --target gfx906 --llvm 15 --llvm 19 --llvm 22 -DSCALE=7 | FileCheck %s
// CHECK: pass: 1 launch on gfx906 (LLVM 15), gfx906 (LLVM 19), gfx906 (LLVM 22);
//
// BUFFER: out u32[6]
// LAUNCH: number<<<3, 2>>>(out)
// EXPECT: out == [3, 10, 17, 24, 31, 38]
#include <hip/hip_runtime.h>

extern "C" __global__ void number(unsigned *out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i * SCALE + gridDim.x;
}
