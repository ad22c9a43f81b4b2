// dim3, and float4 and its kin with their element-wise operators.
#include "hip_runtime.h"
#ifndef __WAVECHECK_VECTOR_TYPES
#define __WAVECHECK_VECTOR_TYPES

#define __WAVECHECK_ANYWHERE __host__ __device__ __WAVECHECK_INLINE constexpr

struct dim3 {
  unsigned x, y, z;
  __WAVECHECK_ANYWHERE dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

// The name is ROCm's, so that kernels have the symbols that they would have there.
template <class T, unsigned N> struct HIP_vector_type;
template <class T> struct HIP_vector_type<T, 1> { T x; };
template <class T> struct alignas(2 * sizeof(T)) HIP_vector_type<T, 2> { T x, y; };
template <class T> struct HIP_vector_type<T, 3> { T x, y, z; };
template <class T> struct alignas(4 * sizeof(T)) HIP_vector_type<T, 4> { T x, y, z, w; };

#define __WAVECHECK_VECTORS(name, T)                                                          \
  using name##1 = HIP_vector_type<T, 1>;                                                      \
  using name##2 = HIP_vector_type<T, 2>;                                                      \
  using name##3 = HIP_vector_type<T, 3>;                                                      \
  using name##4 = HIP_vector_type<T, 4>;                                                      \
  __WAVECHECK_ANYWHERE name##1 make_##name##1(T x) { return {x}; }                            \
  __WAVECHECK_ANYWHERE name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  __WAVECHECK_ANYWHERE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  __WAVECHECK_ANYWHERE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__WAVECHECK_VECTORS(char, char) __WAVECHECK_VECTORS(uchar, unsigned char)
__WAVECHECK_VECTORS(short, short) __WAVECHECK_VECTORS(ushort, unsigned short)
__WAVECHECK_VECTORS(int, int) __WAVECHECK_VECTORS(uint, unsigned)
__WAVECHECK_VECTORS(long, long) __WAVECHECK_VECTORS(ulong, unsigned long)
__WAVECHECK_VECTORS(longlong, long long) __WAVECHECK_VECTORS(ulonglong, unsigned long long)
__WAVECHECK_VECTORS(float, float) __WAVECHECK_VECTORS(double, double)
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define __WAVECHECK_VECTOR HIP_vector_type<T, N>
#define __WAVECHECK_OVER_VECTORS template <class T, unsigned N> __WAVECHECK_ANYWHERE

namespace __wavecheck {
__WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR splat(__WAVECHECK_VECTOR v, decltype(v.x) value) {
  v.x = value;
  if constexpr (N > 1) v.y = value;
  if constexpr (N > 2) v.z = value;
  if constexpr (N > 3) v.w = value;
  return v;
}
} // namespace __wavecheck

#define __WAVECHECK_OPERATOR(op)                                                                                  \
  __WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR &operator op##=(__WAVECHECK_VECTOR &a, __WAVECHECK_VECTOR b) {      \
    a.x op## = b.x;                                                                                               \
    if constexpr (N > 1) a.y op## = b.y;                                                                          \
    if constexpr (N > 2) a.z op## = b.z;                                                                          \
    if constexpr (N > 3) a.w op## = b.w;                                                                          \
    return a;                                                                                                     \
  }                                                                                                               \
  __WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR &operator op##=(__WAVECHECK_VECTOR &a, decltype(a.x) b) {           \
    return a op## = __wavecheck::splat(a, b);                                                                     \
  }                                                                                                               \
  __WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR operator op(__WAVECHECK_VECTOR a, __WAVECHECK_VECTOR b) { return a op## = b; } \
  __WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR operator op(__WAVECHECK_VECTOR a, decltype(a.x) b) { return a op## = b; }      \
  __WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR operator op(decltype(__WAVECHECK_VECTOR::x) a, __WAVECHECK_VECTOR b) {         \
    return __wavecheck::splat(b, a) op b;                                                                         \
  }
__WAVECHECK_OPERATOR(+) __WAVECHECK_OPERATOR(-) __WAVECHECK_OPERATOR(*) __WAVECHECK_OPERATOR(/) __WAVECHECK_OPERATOR(%)
__WAVECHECK_OPERATOR(&) __WAVECHECK_OPERATOR(|) __WAVECHECK_OPERATOR(^) __WAVECHECK_OPERATOR(<<) __WAVECHECK_OPERATOR(>>)

__WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR operator-(__WAVECHECK_VECTOR a) { return a * T(-1); }
__WAVECHECK_OVER_VECTORS __WAVECHECK_VECTOR operator~(__WAVECHECK_VECTOR a) { return a ^ T(-1); }
__WAVECHECK_OVER_VECTORS bool operator==(__WAVECHECK_VECTOR a, __WAVECHECK_VECTOR b) {
  bool same = a.x == b.x;
  if constexpr (N > 1) same &= a.y == b.y;
  if constexpr (N > 2) same &= a.z == b.z;
  if constexpr (N > 3) same &= a.w == b.w;
  return same;
}
__WAVECHECK_OVER_VECTORS bool operator!=(__WAVECHECK_VECTOR a, __WAVECHECK_VECTOR b) { return !(a == b); }

#endif
