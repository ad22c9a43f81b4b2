// The second pass changes what the shader computes, and is named.
//
// RUN: not wavecheck cross %s --passes strip-debug,set-spec-const-default-value=4:2,ccp | FileCheck %s
// CHECK: mismatch
// CHECK: the first pass of spirv-opt after which this fails is number 2, `set-spec-const-default-value=4:2`
//
// BUFFER: result u32[1]
// LAUNCH: main<<<1, 1>>>(result)
#version 450
layout(constant_id = 4) const uint value = 1;
layout(binding = 0) buffer Result { uint result; };

void main() { result = value; }
