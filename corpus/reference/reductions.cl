// Lanes 1, 2, 3 and 5 take part, with the values 2, 3, 4 and 6.
//
// REQUIRES: llvm-22
// RUN: wavecheck cross %s --target reference,spirv64
//
// BUFFER: product u32[6] = 0
// BUFFER: before u32[6] = 0
// BUFFER: pairs u32[6] = 0
// BUFFER: parity u32[6] = 0
// LAUNCH: k<<<1, 6>>>(product, before, pairs, parity)
// EXPECT: product == [0, 144, 144, 144, 0, 144]
// EXPECT: before == [0, 0, 2, 1, 0, 5]
// EXPECT: pairs == [0, 2, 7, 7, 0, 6]
// EXPECT: parity == [0, 1, 0, 1, 0, 0]

__attribute__((overloadable, convergent)) uint sub_group_non_uniform_reduce_mul(uint);
__attribute__((overloadable, convergent)) uint sub_group_non_uniform_scan_exclusive_xor(uint);
__attribute__((overloadable, convergent)) uint sub_group_clustered_reduce_add(uint, uint);
__attribute__((overloadable, convergent)) int sub_group_non_uniform_scan_inclusive_logical_xor(int);

kernel void k(global uint *product, global uint *before, global uint *pairs, global uint *parity) {
  uint lane = get_local_id(0), value = lane + 1;
  if (lane % 4 == 0) return;
  product[lane] = sub_group_non_uniform_reduce_mul(value);
  before[lane] = sub_group_non_uniform_scan_exclusive_xor(value);
  pairs[lane] = sub_group_clustered_reduce_add(value, 2);
  parity[lane] = sub_group_non_uniform_scan_inclusive_logical_xor(value) != 0;
}
