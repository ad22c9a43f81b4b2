// A list in a buffer that a push constant points to, zeroed work-group memory, and an image with its size in the plan.
//
// BUFFER: node u32[4] = [3, 0, 0, 0]
// BUFFER: counts u32[6] = 10
// LAUNCH: main<<<1, (3, 2)>>>({counts, 24, 3, 2}, {node})
// EXPECT: counts == [16, 17, 18, 19, 20, 21]
// EXPECT: node == [3, 32, 0, 0]
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_null_initializer : require
layout(local_size_x = 3, local_size_y = 2) in;
layout(buffer_reference) buffer Node { uint step; uint size; };
layout(binding = 0, r32ui) uniform uimage2D counts;
layout(push_constant) uniform Push { Node node; };
shared uint arrived = {};

void main() {
  atomicAdd(arrived, 1);
  barrier();
  ivec2 at = ivec2(gl_LocalInvocationID);
  imageAtomicAdd(counts, at, arrived + at.y * node.step + at.x);
  if (at == ivec2(0)) node.size = 10 * imageSize(counts).x + imageSize(counts).y;
}
