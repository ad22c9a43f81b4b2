// With no EXPECT, variants that differ only disagree, unless the host is one of them. A macro that only one processor
// defines stands in for a miscompile.
//
// RUN: not wavecheck cross %s --target gfx900,gfx1100 | FileCheck %s --check-prefix=ALONE
// ALONE: mismatch: the variants disagree on 1 of the 1 elements of `out`
// RUN: not wavecheck cross %s --target gfx900,gfx1100,host | FileCheck %s
// CHECK: mismatch: the host contradicts gfx1100 on 1 of the 1 elements of `out`
//
// BUFFER: out u32[1]
// LAUNCH: answer<<<1, 1>>>(out)
#include <hip/hip_runtime.h>

extern "C" __global__ void answer(unsigned *out) {
#ifdef __gfx1100__
  *out = 41;
#else
  *out = 42;
#endif
}
