// Products of 16 by 16 matrices by one instruction each, against plain loops. The layouts are written as AMD's guides
// give them. The elements are small integers, so every order of summing gives the same.
//
// REQUIRES: llvm-22+
// RUN: wavecheck cross %s --check all --target gfx908,gfx90a,gfx942,gfx950,gfx1100,gfx1201
//
// BUFFER: a i32[256] = random(1, -8, 7)
// BUFFER: b i32[256] = random(2, -8, 7)
// BUFFER: wrong u32[1] = 0
// LAUNCH: products<<<1, 64>>>(a, b, wrong)
// EXPECT: wrong == 0
#include <hip/hip_runtime.h>

template <class T, int N> using Vector = T __attribute__((ext_vector_type(N)));

// The elements of a row of A, or of a column of B, which is stored by columns.
template <class T, int N, class K> __device__ Vector<T, N> line(const int *matrix, K k) {
  Vector<T, N> elements;
  for (int n = 0; n < N; n++) elements[n] = matrix[threadIdx.x % 16 * 16 + k(n)];
  return elements;
}

template <class T, int N, class Row> __device__ void check(const int *a, const int *b, unsigned *wrong, Vector<T, N> d, Row row) {
  for (int n = 0; n < N; n++) {
    int sum = 1;
    for (int k = 0; k < 16; k++) sum += a[row(n) * 16 + k] * b[threadIdx.x % 16 * 16 + k];
    if (d[n] != T(sum)) atomicAdd(wrong, 1u);
  }
}

__global__ void products(const int *a, const int *b, unsigned *wrong) {
  int group = threadIdx.x % __builtin_amdgcn_wavefrontsize() / 16;
#if defined(__GFX9__)
  auto four = [=](int n) { return 4 * group + n; };
  Vector<float, 4> ones = 1, d = ones;
  check(a, b, wrong, __builtin_amdgcn_mfma_f32_16x16x16f16(line<_Float16, 4>(a, four), line<_Float16, 4>(b, four), ones, 0, 0, 0), four);
  auto x = line<float, 4>(a, four), y = line<float, 4>(b, four);
  for (int n = 0; n < 4; n++) d = __builtin_amdgcn_mfma_f32_16x16x4f32(x[n], y[n], d, 0, 0, 0);
  check(a, b, wrong, d, four);
#ifdef __gfx950__
  // A transposing load takes its lane's column of B from rows in LDS.
  __shared__ _Float16 rows[16][16];
  for (int n = 0; n < 4; n++) rows[four(n)][threadIdx.x % 16] = y[n];
  __syncthreads();
  auto *piece = (__attribute__((address_space(3))) Vector<short, 4> *)&rows[threadIdx.x / 4][threadIdx.x % 4 * 4];
  auto column = __builtin_bit_cast(Vector<_Float16, 4>, __builtin_amdgcn_ds_read_tr16_b64_v4i16(piece));
  check(a, b, wrong, __builtin_amdgcn_mfma_f32_16x16x16f16(line<_Float16, 4>(a, four), column, ones, 0, 0, 0), four);
#endif
#elif defined(__GFX11__)
  auto all = [](int n) { return n; };
  auto alternate = [=](int n) { return 2 * n + group; };
  check(a, b, wrong, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(line<_Float16, 16>(a, all), line<_Float16, 16>(b, all), Vector<float, 8>(1)), alternate);
  auto bytes = [=](const int *matrix) { return __builtin_bit_cast(Vector<int, 4>, line<char, 16>(matrix, all)); };
  check(a, b, wrong, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, bytes(a), true, bytes(b), Vector<int, 8>(1), false), alternate);
#elif defined(__GFX12__)
  auto eight = [=](int n) { return 8 * group + n; };
  check(a, b, wrong, __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(line<_Float16, 8>(a, eight), line<_Float16, 8>(b, eight), Vector<_Float16, 8>(1)), eight);
  auto bytes = [=](const int *matrix) { return __builtin_bit_cast(Vector<int, 2>, line<char, 8>(matrix, eight)); };
  check(a, b, wrong, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, bytes(a), true, bytes(b), Vector<int, 8>(1), false), eight);
#endif
}
