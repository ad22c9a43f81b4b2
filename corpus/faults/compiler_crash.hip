// A compiler that crashes is a finding, and one that refuses the source is not.
//
// RUN: not wavecheck cross %s --target gfx906 -DCRASH --json | FileCheck %s
// CHECK: "verdict":"finding","findings":[{"kind":"compiler-crash","message":"clang crashed
// RUN: not wavecheck cross %s --target gfx906 --json | FileCheck %s --check-prefix=REFUSED
// REFUSED: "verdict":"bad-input"{{.*}}compiler_crash.hip:[[#@LINE+5]]

#ifdef CRASH
#pragma clang __debug crash
#else
#error this source is wrong
#endif
