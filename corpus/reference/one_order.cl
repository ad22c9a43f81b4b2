// The order of work-items decides how often each goes round. One order can confirm an EXPECT, and can refute none.
//
// DEFINE: %{run} = wavecheck cross %s --target reference -e 'BUFFER: n u32[1] = 0' -e 'LAUNCH: k<<<1, 4>>>(n)' -e
// RUN: %{run} 'EXPECT: n == 4' 2>&1 | FileCheck %s
// CHECK: the reference ran only one
// RUN: not %{run} 'EXPECT: n == 5' --json | FileCheck %s --check-prefix=OTHER
// OTHER: "verdict":{{ ?}}"unsupported"

kernel void k(volatile global uint *n) {
  uint old;
  do old = *n;
  while (atomic_cmpxchg(n, old, old + 1) != old);
}
