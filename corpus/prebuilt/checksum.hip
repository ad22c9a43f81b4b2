// LLVM 22 miscompiles this for gfx906. It folds the products into one v_dot4_u32_u8, and with them the xor, as if that
// were one more addition.
//
// XFAIL: llvm-19+
//
// BUFFER: data u8[256] = random(1)
// BUFFER: weights u8[256] = random(2)
// BUFFER: sums u32[64]
// LAUNCH: checksum<<<1, 64>>>(data, weights, 0x5a, sums)
#include <hip/hip_runtime.h>

extern "C" __global__ void checksum(const uchar4 *data, const uchar4 *weights, unsigned salt, unsigned *sums) {
  uchar4 d = data[threadIdx.x], w = weights[threadIdx.x];
  unsigned sum = salt;
  sum ^= d.x * w.x;
  sum += d.y * w.y;
  sum += d.z * w.z;
  sums[threadIdx.x] = sum;
}
