// A block before a `break` is inside its loop, so only the lanes that leave in the same round meet there. All meet after it.
//
// RUN: wavecheck cross %s
//
// BUFFER: counts u32[6]
// LAUNCH: main<<<1, 6>>>(counts)
// EXPECT: counts == [64, 64, 64, 64, 62, 62]
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 6) in;
layout(binding = 0) buffer Counts { uint counts[]; };

void main() {
  uint together = 0;
  for (uint round = 0;; round++) {
    if (round == gl_LocalInvocationIndex / 4) {
      together = subgroupAdd(1u);
      break;
    }
  }
  counts[gl_LocalInvocationIndex] = subgroupAdd(10u) + together;
}
