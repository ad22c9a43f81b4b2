#version 450
#extension GL_GOOGLE_include_directive : require
#include "interface.glsl"

shared float a[16][16], b[16][16];

void main() {
  uint x = gl_LocalInvocationID.x % 16, y = gl_LocalInvocationID.x / 16;
  uint column = gl_WorkGroupID.x % 8 * 16 + x, row = gl_WorkGroupID.x / 8 * 16 + y;
  float sum = 0;
  for (uint tile = 0; tile < 128; tile += 16) {
    a[y][x] = inputs[(row * 128 + tile + x) & (n - 1)] >> 24;
    b[y][x] = inputs[n + (((tile + y) * 128 + column) & (n - 1))] >> 24;
    barrier();
    for (int j = 0; j < 16; j++) sum += a[y][j] * b[j][x];
    barrier();
  }
  outputs[gl_GlobalInvocationID.x] = floatBitsToUint(sum);
}
