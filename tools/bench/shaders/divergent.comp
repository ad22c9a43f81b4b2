#version 450
#extension GL_GOOGLE_include_directive : require
#include "interface.glsl"

void main() {
  uint i = gl_GlobalInvocationID.x, steps = 0;
  precise float a = (inputs[i] & 0xffff) * (1.25 / 32768) - 2, b = (inputs[i] >> 16) * (1.0 / 32768) - 1, x = 0, y = 0;
  for (; steps < 128; steps++) {
    precise float size = x * x + y * y, next = x * x - y * y + a;
    if (size >= 4) break;
    y = 2 * x * y + b;
    x = next;
  }
  outputs[i] = steps;
}
