#version 450
#extension GL_GOOGLE_include_directive : require
#include "interface.glsl"

shared uint counts[256];

void main() {
  uint own = gl_LocalInvocationID.x, word = inputs[gl_GlobalInvocationID.x];
  counts[own] = 0;
  barrier();
  for (int shift = 0; shift < 32; shift += 8) atomicAdd(counts[word >> shift & 255], 1);
  barrier();
  atomicAdd(outputs[own], counts[own]);
}
