#version 450
#extension GL_GOOGLE_include_directive : require
#include "interface.glsl"

void main() {
  uint i = gl_GlobalInvocationID.x;
  outputs[i] = 3 * inputs[i] + inputs[n + i];
}
