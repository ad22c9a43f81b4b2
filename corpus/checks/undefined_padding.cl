// A store of a vector of three may write anything to its padding. That is no finding once the plan skips the padding.
//
// RUN: wavecheck compile %s --target gfx942 -o %t.co
// RUN: wavecheck run %t.co --plan %s --check undefined | FileCheck %s --check-prefix SKIPPED
// SKIPPED: pass:
//
// RUN: grep -v '_, 2' %s > %t.cl
// RUN: not wavecheck run %t.co --plan %t.cl --check undefined | FileCheck %s --check-prefix UNSAID
// UNSAID: undefined-value: `out[{{3|7}}]` depends on a register that nothing wrote
//
// BUFFER: in i64[4] = [1, 2, 3, 4]
// BUFFER: out i64[8]
// LAUNCH: threes<<<1, 1>>>(in, out)
// EXPECT: out == [1, 2, 3, _, 2, 3, 4, _]

kernel void threes(constant long *in, global long3 *out) {
  out[0] = (long3)(in[0], in[1], in[2]);
  out[1] = (long3)(in[1], in[2], in[3]);
}
