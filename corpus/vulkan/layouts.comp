// Matrices by row and by column, through pointers, as whole values, and as a copy in a Private variable.
//
// RUN: wavecheck cross %s --check all
// RUN: wavecheck cross %s --passes O
//
// BUFFER: given f32[28] = iota
// BUFFER: result f32[12]
// LAUNCH: main<<<1, 1>>>(given, result, {1})
// EXPECT: result == [1, 5, 9, 16, 17, 18, 0, 16, 20, 1, 4, 21]
#version 450
struct Pair { mat2x3 m; };
layout(std140, binding = 0) uniform Given { layout(row_major) Pair rows; Pair columns; float spaced[2]; };
layout(std430, binding = 1) buffer Result { float flat_[8]; layout(row_major) mat2 turned; };
layout(push_constant) uniform Push { int one; };
Pair copy;
float first = 20;

void main() {
  copy = rows;
  for (int i = 0; i < 3; i++) {
    flat_[i] = rows.m[one][i];
    flat_[3 + i] = columns.m[one][i];
  }
  flat_[6] = copy.m[0][0];
  flat_[7] = columns.m[1].x;
  turned = mat2(first, copy.m[0][one], one, spaced[0] + one);
}
