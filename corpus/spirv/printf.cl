// printf, with the texts that glibc's gives for the scalars.
// RUN: wavecheck cross %s --target spirv64 | FileCheck %s --strict-whitespace
//
// LAUNCH: report<<<1, 2>>>(0.1f32, -5i64)
// CHECK: 0: [  0.100] [1.00e-01 ] [-005] [0xfb] [text] [0,1,2,3] 100%
// CHECK-NEXT: 1: [  0.100] [1.00e-01 ] [-005] [0xfb] [text] [1,2,3,4] 100%
kernel void report(float x, long n) {
  int i = get_global_id(0);
  printf("%d: [%7.3f] [%-9.2e] [%04ld] [%#hhx] [%s] [%v4hld] 100%%\n", i, x, x, n, (uchar)n, "text", (int4)(0, 1, 2, 3) + i);
}
