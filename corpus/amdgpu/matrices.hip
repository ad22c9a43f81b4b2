// Products of 16 by 16 matrices by one instruction each, against plain loops. The layouts are written as AMD's guides
// give them. The elements are small integers, so every order of summing gives the same.
//
// REQUIRES: llvm-22+
// RUN: wavecheck cross %s --check all --target gfx908,gfx90a,gfx942,gfx950,gfx1100,gfx1201,gfx1250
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

template <class D, class Row> __device__ void check(const int *a, const int *b, unsigned *wrong, D d, Row row) {
  for (int n = 0; n < sizeof d / sizeof d[0]; n++) {
    int sum = 1;
    for (int k = 0; k < 16; k++) sum += a[row(n) * 16 + k] * b[threadIdx.x % 16 * 16 + k];
    if (float(d[n]) != sum) atomicAdd(wrong, 1u);
  }
}

__global__ void products(const int *a, const int *b, unsigned *wrong) {
  int group = threadIdx.x % __builtin_amdgcn_wavefrontsize() / 16;
#if defined(__GFX9__)
  auto four = [=](int n) { return 4 * group + n; };
  Vector<float, 4> ones = 1;
  auto d = __builtin_amdgcn_mfma_f32_16x16x4f32(0, 0, ones, 0, 0, 0);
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
#elif defined(__gfx1250__)
  // The second half of each row is zero. B comes from rows in LDS, through a transposing load.
  auto eight = [=](int n) { return 8 * group + n; };
  __shared__ _Float16 rows[16][16];
  for (int n = 0; n < 8 && threadIdx.x < 32; n++) rows[eight(n)][threadIdx.x % 16] = line<_Float16, 8>(b, eight)[n];
  __syncthreads();
  auto *piece = (__attribute__((address_space(3))) Vector<short, 8> *)&rows[8 * group + threadIdx.x % 8][threadIdx.x & 8];
  auto column = __builtin_bit_cast(Vector<_Float16, 8>, __builtin_amdgcn_ds_load_tr16_b128_v8i16(piece));
  auto padded = [](Vector<_Float16, 8> x) { return __builtin_shufflevector(x, Vector<_Float16, 8>(0), 0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 8, 8, 8, 8, 8, 8); };
  Vector<float, 8> ones = 1;
  auto d = __builtin_amdgcn_wmma_f32_16x16x4_f32(false, Vector<float, 2>(0), false, Vector<float, 2>(0), 0, ones, false, false);
  check(a, b, wrong, __builtin_amdgcn_wmma_f32_16x16x32_f16(false, padded(line<_Float16, 8>(a, eight)), false, padded(column), 0, ones, false, false), eight);
  for (int k = 0; k < 16; k += 4) {
    auto two = [=](int n) { return k + 2 * group + n; };
    d = __builtin_amdgcn_wmma_f32_16x16x4_f32(false, line<float, 2>(a, two), false, line<float, 2>(b, two), 0, d, false, false);
  }
  check(a, b, wrong, d, eight);
#elif defined(__GFX12__)
  auto eight = [=](int n) { return 8 * group + n; };
  check(a, b, wrong, __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(line<_Float16, 8>(a, eight), line<_Float16, 8>(b, eight), Vector<_Float16, 8>(1)), eight);
  auto bytes = [=](const int *matrix) { return __builtin_bit_cast(Vector<int, 2>, line<char, 8>(matrix, eight)); };
  check(a, b, wrong, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, bytes(a), true, bytes(b), Vector<int, 8>(1), false), eight);
#endif
}
