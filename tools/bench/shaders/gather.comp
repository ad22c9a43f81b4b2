#version 450
#extension GL_GOOGLE_include_directive : require
#include "interface.glsl"

void main() {
  uint i = gl_GlobalInvocationID.x, x = inputs[i], sum = 0;
  for (uint step = 0; step < 8; step++) {
    x = inputs[(x + step) & (n - 1)];
    sum += x;
  }
  outputs[i] = sum;
}
