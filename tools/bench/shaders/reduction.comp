#version 450
#extension GL_GOOGLE_include_directive : require
#include "interface.glsl"

shared uint sums[256];

void main() {
  uint own = gl_LocalInvocationID.x;
  sums[own] = inputs[gl_GlobalInvocationID.x] + inputs[n + gl_GlobalInvocationID.x];
  for (uint width = gl_WorkGroupSize.x / 2; width > 0; width /= 2) {
    barrier();
    if (own < width) sums[own] += sums[own + width];
  }
  if (own == 0) outputs[gl_WorkGroupID.x] = sums[0];
}
