// Vulkan lets a sine be 2^-11 off. A build that is within that agrees, and one that is far outside is wrong.
//
// DEFINE: %{with} = wavecheck cross %s --passes set-spec-const-default-value=0:
// RUN: %{with}0.0003
// RUN: not %{with}0.002 2>&1 | FileCheck %s --check-prefix=NEAR
// NEAR: which proves nothing
// RUN: not %{with}0.1 | FileCheck %s --check-prefix=FAR
// FAR: mismatch: the variants disagree on 4 of the 4 elements of `values`
//
// BUFFER: values f32[4] = [0.1, 0.5, 1.0, 2.0]
// LAUNCH: main<<<1, 4>>>(values)
#version 450
layout(local_size_x = 4) in;
layout(constant_id = 0) const float error = 0;
layout(binding = 0) buffer Values { float values[]; };

void main() { values[gl_LocalInvocationIndex] = sin(values[gl_LocalInvocationIndex]) + error; }
