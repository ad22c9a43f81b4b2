// Maths and bit functions. On AMDGPU only those declared with __WAVECHECK_LIBRARY need ROCm's device libraries.
#pragma once

namespace __wavecheck {
template <class T, class Result> struct if_float {};
template <class Result> struct if_float<float, Result> { using type = Result; };
} // namespace __wavecheck

// Defines namef(float) and name(double), and name(float) as a template so that it cannot clash with <math.h>.
#define __WAVECHECK_MATH1(name, single, wide)                                                                     \
  __WAVECHECK_DEVICE float name##f(float x) { return single(x); }                                                 \
  __WAVECHECK_DEVICE double name(double x) { return wide(x); }                                                    \
  template <class T> __WAVECHECK_DEVICE typename __wavecheck::if_float<T, T>::type name(T x) { return single(x); }
#define __WAVECHECK_MATH2(name, single, wide)                                                                     \
  __WAVECHECK_DEVICE float name##f(float x, float y) { return single(x, y); }                                     \
  __WAVECHECK_DEVICE double name(double x, double y) { return wide(x, y); }                                       \
  template <class T> __WAVECHECK_DEVICE typename __wavecheck::if_float<T, T>::type name(T x, T y) { return single(x, y); }

#define __WAVECHECK_BUILTIN1(name) __WAVECHECK_MATH1(name, __builtin_##name##f, __builtin_##name)
#define __WAVECHECK_BUILTIN2(name) __WAVECHECK_MATH2(name, __builtin_##name##f, __builtin_##name)
#define __WAVECHECK_LIBRARY1(name)                        \
  __WAVECHECK_LIBRARY(name, float, f32, (float x), (x))   \
  __WAVECHECK_LIBRARY(name, double, f64, (double x), (x)) \
  __WAVECHECK_MATH1(name, __wavecheck::name, __wavecheck::name)
#define __WAVECHECK_LIBRARY2(name)                                     \
  __WAVECHECK_LIBRARY(name, float, f32, (float x, float y), (x, y))    \
  __WAVECHECK_LIBRARY(name, double, f64, (double x, double y), (x, y)) \
  __WAVECHECK_MATH2(name, __wavecheck::name, __wavecheck::name)

__WAVECHECK_BUILTIN1(ceil) __WAVECHECK_BUILTIN1(fabs) __WAVECHECK_BUILTIN1(floor) __WAVECHECK_BUILTIN1(rint)
__WAVECHECK_BUILTIN1(round) __WAVECHECK_BUILTIN1(sqrt) __WAVECHECK_BUILTIN1(trunc)
__WAVECHECK_BUILTIN2(copysign) __WAVECHECK_BUILTIN2(fmax) __WAVECHECK_BUILTIN2(fmin)
__WAVECHECK_MATH1(nearbyint, __builtin_rintf, __builtin_rint)

__WAVECHECK_LIBRARY1(acos) __WAVECHECK_LIBRARY1(acosh) __WAVECHECK_LIBRARY1(asin) __WAVECHECK_LIBRARY1(asinh)
__WAVECHECK_LIBRARY1(atan) __WAVECHECK_LIBRARY1(atanh) __WAVECHECK_LIBRARY1(cbrt) __WAVECHECK_LIBRARY1(cos)
__WAVECHECK_LIBRARY1(cosh) __WAVECHECK_LIBRARY1(cospi) __WAVECHECK_LIBRARY1(erf) __WAVECHECK_LIBRARY1(erfc)
__WAVECHECK_LIBRARY1(exp) __WAVECHECK_LIBRARY1(exp10) __WAVECHECK_LIBRARY1(exp2) __WAVECHECK_LIBRARY1(expm1)
__WAVECHECK_LIBRARY1(lgamma) __WAVECHECK_LIBRARY1(log) __WAVECHECK_LIBRARY1(log10) __WAVECHECK_LIBRARY1(log1p)
__WAVECHECK_LIBRARY1(log2) __WAVECHECK_LIBRARY1(logb) __WAVECHECK_LIBRARY1(rsqrt) __WAVECHECK_LIBRARY1(sin)
__WAVECHECK_LIBRARY1(sinh) __WAVECHECK_LIBRARY1(sinpi) __WAVECHECK_LIBRARY1(tan) __WAVECHECK_LIBRARY1(tanh)
__WAVECHECK_LIBRARY1(tgamma)
__WAVECHECK_LIBRARY2(atan2) __WAVECHECK_LIBRARY2(fdim) __WAVECHECK_LIBRARY2(fmod) __WAVECHECK_LIBRARY2(hypot)
__WAVECHECK_LIBRARY2(nextafter) __WAVECHECK_LIBRARY2(pow) __WAVECHECK_LIBRARY2(remainder)

// ROCm alone has these, so on SPIR-V they are left undeclared.
#ifndef __SPIRV__
__WAVECHECK_LIBRARY1(erfcinv) __WAVECHECK_LIBRARY1(erfcx) __WAVECHECK_LIBRARY1(erfinv) __WAVECHECK_LIBRARY1(j0)
__WAVECHECK_LIBRARY1(j1) __WAVECHECK_LIBRARY1(rcbrt) __WAVECHECK_LIBRARY1(y0) __WAVECHECK_LIBRARY1(y1)
__WAVECHECK_LIBRARY2(rhypot)
#endif

#if defined(__SPIRV__) || __clang_major__ < 17
__WAVECHECK_LIBRARY(ldexp, float, f32, (float x, int n), (x, n))
__WAVECHECK_LIBRARY(ldexp, double, f64, (double x, int n), (x, n))
#else
namespace __wavecheck {
__WAVECHECK_DEVICE float ldexp(float x, int n) { return __builtin_ldexpf(x, n); }
__WAVECHECK_DEVICE double ldexp(double x, int n) { return __builtin_ldexp(x, n); }
} // namespace __wavecheck
#endif

#define __WAVECHECK_FLOAT(T, f, d)                                                                                  \
  __WAVECHECK_DEVICE T fma##f(T x, T y, T z) { return __builtin_fma##f(x, y, z); }                                  \
  __WAVECHECK_DEVICE T ldexp##f(T x, int n) { return __wavecheck::ldexp(x, n); }                                    \
  __WAVECHECK_DEVICE T scalbn##f(T x, int n) { return __wavecheck::ldexp(x, n); }                                   \
  __WAVECHECK_DEVICE long lrint##f(T x) { return rint##f(x); }                                                      \
  __WAVECHECK_DEVICE long lround##f(T x) { return round##f(x); }                                                    \
  __WAVECHECK_DEVICE long long llrint##f(T x) { return rint##f(x); }                                                \
  __WAVECHECK_DEVICE long long llround##f(T x) { return round##f(x); }                                              \
  __WAVECHECK_DEVICE void sincos##f(T x, T *sine, T *cosine) { *sine = sin##f(x), *cosine = cos##f(x); }            \
  __WAVECHECK_DEVICE T modf##f(T x, T *whole) {                                                                     \
    *whole = trunc##f(x);                                                                                           \
    return copysign##f(__builtin_isinf(x) ? T(0) : x - *whole, x);                                                  \
  }                                                                                                                 \
  __WAVECHECK_DEVICE T frexp##f(T x, int *exponent) {                                                               \
    *exponent = x == 0 || !__builtin_isfinite(x) ? 0 : int(logb##f(x)) + 1;                                         \
    return ldexp##f(x, -*exponent);                                                                                 \
  }                                                                                                                 \
  __WAVECHECK_DEVICE T __##d##add_rn(T x, T y) { return x + y; }                                                    \
  __WAVECHECK_DEVICE T __##d##sub_rn(T x, T y) { return x - y; }                                                    \
  __WAVECHECK_DEVICE T __##d##mul_rn(T x, T y) { return x * y; }                                                    \
  __WAVECHECK_DEVICE T __##d##div_rn(T x, T y) { return x / y; }                                                    \
  __WAVECHECK_DEVICE T __##d##rcp_rn(T x) { return 1 / x; }                                                         \
  __WAVECHECK_DEVICE T __##d##sqrt_rn(T x) { return sqrt##f(x); }                                                   \
  __WAVECHECK_DEVICE T __fma##f##_rn(T x, T y, T z) { return fma##f(x, y, z); }                                     \
  __WAVECHECK_DEVICE T min(T x, T y) { return fmin##f(x, y); }                                                      \
  __WAVECHECK_DEVICE T max(T x, T y) { return fmax##f(x, y); }
__WAVECHECK_FLOAT(float, f, f)
__WAVECHECK_FLOAT(double, , d)
template <class T> __WAVECHECK_DEVICE typename __wavecheck::if_float<T, T>::type fma(T x, T y, T z) { return fmaf(x, y, z); }

// Templates, so that those of <math.h> win when it is included too.
template <class T> __WAVECHECK_DEVICE bool isnan(T x) { return __builtin_isnan(x); }
template <class T> __WAVECHECK_DEVICE bool isinf(T x) { return __builtin_isinf(x); }
template <class T> __WAVECHECK_DEVICE bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> __WAVECHECK_DEVICE bool signbit(T x) { return __builtin_signbit(x); }
template <class T> __WAVECHECK_DEVICE T abs(T x) { return x <= 0 ? 0 - x : x; }
__WAVECHECK_DEVICE long labs(long x) { return x < 0 ? -x : x; }
__WAVECHECK_DEVICE long long llabs(long long x) { return x < 0 ? -x : x; }
template <class A, class B> __WAVECHECK_DEVICE auto min(A x, B y) -> decltype(x + y) { return y < x ? y : x; }
template <class A, class B> __WAVECHECK_DEVICE auto max(A x, B y) -> decltype(x + y) { return x < y ? y : x; }

__WAVECHECK_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__WAVECHECK_DEVICE float __fdividef(float x, float y) { return x / y; }
__WAVECHECK_DEVICE float __sinf(float x) { return __builtin_sinf(x); }
__WAVECHECK_DEVICE float __cosf(float x) { return __builtin_cosf(x); }
__WAVECHECK_DEVICE float __expf(float x) { return __builtin_expf(x); }
__WAVECHECK_DEVICE float __logf(float x) { return __builtin_logf(x); }
__WAVECHECK_DEVICE float __log2f(float x) { return __builtin_log2f(x); }
__WAVECHECK_DEVICE float __log10f(float x) { return __builtin_log10f(x); }
__WAVECHECK_DEVICE float __powf(float x, float y) { return __builtin_exp2f(y * __builtin_log2f(x)); }

#define __WAVECHECK_CAST(name, from, to) __WAVECHECK_DEVICE to name(from x) { return __builtin_bit_cast(to, x); }
__WAVECHECK_CAST(__float_as_int, float, int)
__WAVECHECK_CAST(__float_as_uint, float, unsigned)
__WAVECHECK_CAST(__int_as_float, int, float)
__WAVECHECK_CAST(__uint_as_float, unsigned, float)
__WAVECHECK_CAST(__double_as_longlong, double, long long)
__WAVECHECK_CAST(__longlong_as_double, long long, double)

#define __WAVECHECK_CONVERT(from, name, to)                                   \
  __WAVECHECK_DEVICE to __##from##2##name##_rn(from x) { return rint(x); }    \
  __WAVECHECK_DEVICE to __##from##2##name##_rz(from x) { return x; }          \
  __WAVECHECK_DEVICE to __##from##2##name##_ru(from x) { return ceil(x); }    \
  __WAVECHECK_DEVICE to __##from##2##name##_rd(from x) { return floor(x); }   \
  __WAVECHECK_DEVICE from __##name##2##from##_rn(to x) { return x; }
#define __WAVECHECK_CONVERSIONS(from)                                          \
  __WAVECHECK_CONVERT(from, int, int) __WAVECHECK_CONVERT(from, uint, unsigned) \
  __WAVECHECK_CONVERT(from, ll, long long) __WAVECHECK_CONVERT(from, ull, unsigned long long)
__WAVECHECK_CONVERSIONS(float)
__WAVECHECK_CONVERSIONS(double)
__WAVECHECK_DEVICE float __double2float_rn(double x) { return x; }

__WAVECHECK_DEVICE unsigned __popc(unsigned x) { return __builtin_popcount(x); }
__WAVECHECK_DEVICE unsigned __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__WAVECHECK_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__WAVECHECK_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__WAVECHECK_DEVICE unsigned __ffs(unsigned x) { return __builtin_ffs(x); }
__WAVECHECK_DEVICE unsigned __ffsll(unsigned long long x) { return __builtin_ffsll(x); }
__WAVECHECK_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__WAVECHECK_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }

#define __WAVECHECK_FIELDS(T, bits)                                                            \
  __WAVECHECK_DEVICE T __bitextract_u##bits(T x, unsigned at, unsigned width) {                \
    return x >> at % bits & ((T(1) << width % bits) - 1);                                      \
  }                                                                                            \
  __WAVECHECK_DEVICE T __bitinsert_u##bits(T x, T field, unsigned at, unsigned width) {        \
    T mask = ((T(1) << width % bits) - 1) << at % bits;                                        \
    return (x & ~mask) | (field << at % bits & mask);                                          \
  }
__WAVECHECK_FIELDS(unsigned, 32)
__WAVECHECK_FIELDS(uint64_t, 64)

__WAVECHECK_DEVICE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
  return ((unsigned long long)high << 32 | low) >> min(by, 32u);
}
__WAVECHECK_DEVICE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
  return __funnelshift_rc(low, high, 32 - min(by, 32u));
}
__WAVECHECK_DEVICE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return __funnelshift_rc(low, high, by & 31); }
__WAVECHECK_DEVICE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return __funnelshift_lc(low, high, by & 31); }
__WAVECHECK_DEVICE unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= unsigned(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

__WAVECHECK_DEVICE int __mul24(int x, int y) { return unsigned(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
__WAVECHECK_DEVICE unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
__WAVECHECK_DEVICE int __mulhi(int x, int y) { return (long long)x * y >> 32; }
__WAVECHECK_DEVICE unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
// By halves, since SPIR-V has no 128-bit integer.
__WAVECHECK_DEVICE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  unsigned long long x0 = unsigned(x), x1 = x >> 32, y0 = unsigned(y), y1 = y >> 32;
  unsigned long long middle = x1 * y0 + (x0 * y0 >> 32);
  return x1 * y1 + (middle >> 32) + ((x0 * y1 + unsigned(middle)) >> 32);
}
__WAVECHECK_DEVICE long long __mul64hi(long long x, long long y) { return __umul64hi(x, y) - (x < 0 ? y : 0) - (y < 0 ? x : 0); }
__WAVECHECK_DEVICE int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
__WAVECHECK_DEVICE int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
__WAVECHECK_DEVICE unsigned __uhadd(unsigned x, unsigned y) { return ((unsigned long long)x + y) >> 1; }
__WAVECHECK_DEVICE unsigned __urhadd(unsigned x, unsigned y) { return ((unsigned long long)x + y + 1) >> 1; }
__WAVECHECK_DEVICE unsigned __sad(int x, int y, unsigned sum) { return unsigned(max(x, y)) - min(x, y) + sum; }
__WAVECHECK_DEVICE unsigned __usad(unsigned x, unsigned y, unsigned sum) { return max(x, y) - min(x, y) + sum; }
