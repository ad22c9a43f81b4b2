// A pipeline as LLVM's offload-test-suite writes them.
//
// RUN: wavecheck compile %s --target vulkan -o %t.spv
// RUN: wavecheck offloader -debug-layer %S/Inputs/pipeline.yaml %t.spv | FileCheck %s
// CHECK:      Name: Out
// CHECK:      Counter: 32
// CHECK-NEXT: Data: [ 0.333333, -0, 0.666667, 3.33333e+08 ]
//
// RUN: sed 's/ULPT: 1/ULPT: 0/' %S/Inputs/pipeline.yaml > %t.yaml
// RUN: not wavecheck offloader %t.yaml %t.spv 2>&1 | FileCheck %s --check-prefix=STRICT
// STRICT:      Test failed: Thirds
// STRICT-NEXT: Comparison Rule: BufferFloatULP
// STRICT:      Actual Buffer Values:
// STRICT-NEXT: [ 0x3eaaaaab, 0x80000000,
// STRICT:      mismatch: result Thirds: `Out` has 0.33333334 at element 0
#version 450
layout(constant_id = 0) const float divisor = 1;
layout(binding = 0, rg32f) uniform imageBuffer given;
layout(binding = 1) buffer Out { vec2 results[]; };
layout(binding = 2) buffer Counter { uint counter; };
layout(push_constant) uniform Push { uint step; };

void main() {
  results[gl_WorkGroupID.x] = imageLoad(given, int(gl_WorkGroupID.x)).xy / divisor;
  atomicAdd(counter, step);
}
