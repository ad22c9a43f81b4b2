// Half precision, over the compiler's own _Float16.
#pragma once
#include "hip_runtime.h"

using __half = _Float16;
using half = __half;
using __half2 = HIP_vector_type<__half, 2>;
using half2 = __half2;

__WAVECHECK_ANYWHERE __half __float2half(float x) { return x; }
__WAVECHECK_ANYWHERE __half __float2half_rn(float x) { return x; }
__WAVECHECK_ANYWHERE float __half2float(__half x) { return x; }
__WAVECHECK_ANYWHERE __half2 make_half2(__half low, __half high) { return {low, high}; }
__WAVECHECK_ANYWHERE __half2 __halves2half2(__half low, __half high) { return {low, high}; }
__WAVECHECK_ANYWHERE __half2 __floats2half2_rn(float low, float high) { return make_half2(low, high); }
__WAVECHECK_ANYWHERE float2 __half22float2(__half2 pair) { return make_float2(pair.x, pair.y); }
__WAVECHECK_ANYWHERE __half __low2half(__half2 pair) { return pair.x; }
__WAVECHECK_ANYWHERE __half __high2half(__half2 pair) { return pair.y; }
__WAVECHECK_CAST(__half_as_ushort, __half, unsigned short)
__WAVECHECK_CAST(__ushort_as_half, unsigned short, __half)

#define __WAVECHECK_HALF(name, op)                                                  \
  __WAVECHECK_DEVICE __half __h##name(__half x, __half y) { return x op y; }        \
  __WAVECHECK_DEVICE __half2 __h##name##2(__half2 x, __half2 y) { return x op y; }
__WAVECHECK_HALF(add, +) __WAVECHECK_HALF(sub, -) __WAVECHECK_HALF(mul, *) __WAVECHECK_HALF(div, /)
__WAVECHECK_DEVICE __half __hneg(__half x) { return -x; }
__WAVECHECK_DEVICE __half __habs(__half x) { return __builtin_fabsf16(x); }
__WAVECHECK_DEVICE __half __hfma(__half x, __half y, __half z) { return __builtin_fmaf16(x, y, z); }
__WAVECHECK_DEVICE __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
