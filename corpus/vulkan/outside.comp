// An access outside a buffer is a finding, unless it is robust. One outside an array of descriptors always is.
//
// RUN: not wavecheck cross %s -DWHICH=1 | FileCheck %s
// CHECK: out-of-bounds: reads 4 bytes {{.*}} offset 8 of buffer `short`
// RUN: wavecheck cross %s -DWHICH=1 --robust
// RUN: not wavecheck cross %s -DWHICH=gl_LocalInvocationIndex --robust | FileCheck %s --check-prefix=INDEX
// INDEX: out-of-bounds: indexes past the 2 descriptors of buffers
//
// BUFFER: long u32[3] = 9
// BUFFER: short u32[2] = [5, 6]
// LAUNCH: main<<<1, 4>>>(long, short)
// EXPECT: long == [5, 6, 0]
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Words { uint words[]; } buffers[2];

void main() { buffers[0].words[gl_LocalInvocationIndex] = buffers[WHICH].words[gl_LocalInvocationIndex]; }
