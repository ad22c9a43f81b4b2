// Loads from a buffer are not followed until it is written. A late write must still meet them, and nothing may run twice.
//
// RUN: wavecheck cross %s --target gfx942,spirv64 --check all
// RUN: not wavecheck cross %s --target gfx942,spirv64 --check races -DREADER=1 | FileCheck %s
// CHECK-COUNT-2: data-race: writes offset 8 of buffer `table`, which another work-group read
//
// BUFFER: table u32[4] = [10, 20, 30, 40]
// BUFFER: sums u32[4] = 1
// LAUNCH: late<<<4, 1>>>(table, sums)
// EXPECT: sums == [41, 31, 21, 11]

#ifndef READER
#define READER 3
#endif

kernel void late(global uint *table, global uint *sums) {
  uint group = get_group_id(0);
  sums[group] += table[3 - group];
  if (group == 3) table[3 - READER] = 7;
}
