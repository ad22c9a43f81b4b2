#version 450
#extension GL_GOOGLE_include_directive : require
#include "interface.glsl"

void main() {
  uint i = gl_GlobalInvocationID.x, x = inputs[i], y = i;
  for (uint round = 0; round < 256; round++) {
    x = x * 1664525u + 1013904223u;
    y = (y ^ x >> 13) + (x << 3);
  }
  outputs[i] = x ^ y;
}
