// The optimiser relies on signed addition not overflowing, and here it does. The pass is found, and not convicted.
//
// REQUIRES: llvm-22
// RUN: not wavecheck triage %s --target gfx906 --out out | FileCheck %s
// CHECK: culprit: {{early-cse|instcombine}}, in the middle end, at {{.*}} (not proven
// CHECK: note: The compiler may be innocent. The IR stores poison
// RUN: grep '^-.*icmp sgt' out/pass.diff
//
// BUFFER: values i32[2] = [1, 0x7fffffff]
// LAUNCH: grows<<<1, 2>>>(values)
// EXPECT: values == [1, 0]
#include <hip/hip_runtime.h>

extern "C" __global__ void grows(int *values) {
  int value = values[threadIdx.x];
  values[threadIdx.x] = value + 1 > value;
}
