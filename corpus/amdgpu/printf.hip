// The expected text is what the C library prints for the same calls.
//
// REQUIRES: device-libs
// RUN: wavecheck cross %s --target gfx906 --opt O0 | FileCheck %s --strict-whitespace
// RUN: wavecheck cross %s --target gfx1201 --check all | FileCheck %s --strict-whitespace
// CHECK-DAG: 0: [  even] -5 0x00ff 1.500e+00 [7   ] 100%
// CHECK-DAG: 65: [   odd] -4 0x00ff 1.500e+00 [7   ] 100%
// CHECK-DAG: 0: [  even] -5 0x00ff 2.500e+00 [7   ] 100%
// CHECK-DAG: 65: [   odd] -4 0x00ff 2.500e+00 [7   ] 100%
// CHECK: pass:
//
// BUFFER: lengths i32[2]
// LAUNCH: say<<<2, 128>>>(lengths)
// EXPECT: lengths == [44, 45]
#include <hip/hip_runtime.h>

__global__ void say(int *lengths) {
  unsigned id = threadIdx.x, odd = id & 1;
  if (id % 65) return;
  int length = printf("%u: [%6s] %lld %#06x %.3e [%*d] 100%%\n", id, odd ? "odd" : "even", odd - 5ll, 255, blockIdx.x + 1.5, -4, 7);
  if (blockIdx.x == 0) lengths[odd] = length;
}
