// Resources by name and by binding, in any order. One that is left out is null.
//
// RUN: wavecheck cross %s
// RUN: not wavecheck cross %s -e 'BUFFER: a u32[1]' -e 'LAUNCH: main<<<1, 1>>>(0:9 = a, {1})' 2>&1 | FileCheck %s
// CHECK: `main` has no parameter `0:9`; it takes (Result: buffer at set 0, binding 0,
// RUN: not wavecheck cross %s -e 'BUFFER: a u32[1]' -e 'LAUNCH: main<<<1, 1>>>(0:0 = a, Result = a, {1})' 2>&1 | \
// RUN:   FileCheck %s --check-prefix=TWICE
// TWICE: two arguments for `Result
//
// BUFFER: five u32[1] = 5
// BUFFER: seven u32[1] = 7
// BUFFER: out u32[1]
// LAUNCH: main<<<1, 1>>>(terms[1] = seven, 1:2[0] = five, Result = out, {100})
// EXPECT: out == 507
#version 450
layout(binding = 0) buffer Result { uint result; };
layout(binding = 1) buffer Unused { uint unused; };
layout(set = 1, binding = 2) buffer Term { uint value; } terms[2];
layout(push_constant) uniform Push { uint scale; };

void main() { result = terms[0].value * scale + terms[1].value; }
