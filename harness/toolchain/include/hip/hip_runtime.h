// What ordinary HIP device code needs, for every target of wavecheck and with no ROCm installed.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define __HIP_PLATFORM_AMD__ 1
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 4
#define HIP_VERSION_PATCH 0
#define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#ifdef __AMDGCN__
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#else
#define __launch_bounds__(...)
#endif

// With no debug information of its own, a fault in one of these is reported at the line that called it.
#define __WAVECHECK_INLINE inline __attribute__((always_inline, nodebug))
#define __WAVECHECK_DEVICE __device__ __WAVECHECK_INLINE

#include "hip_vector_types.h"
#include "wavecheck_target.h"

// threadIdx.x and the like are properties, which need -fdeclspec.
#define __WAVECHECK_TRIPLE(name, query)                                                \
  struct __wavecheck_##name {                                                          \
    __declspec(property(get = __x)) unsigned x;                                        \
    __declspec(property(get = __y)) unsigned y;                                        \
    __declspec(property(get = __z)) unsigned z;                                        \
    static __WAVECHECK_DEVICE unsigned __x() { return __wavecheck::query(0); }         \
    static __WAVECHECK_DEVICE unsigned __y() { return __wavecheck::query(1); }         \
    static __WAVECHECK_DEVICE unsigned __z() { return __wavecheck::query(2); }         \
    __WAVECHECK_DEVICE operator dim3() const { return dim3(__x(), __y(), __z()); }     \
    __WAVECHECK_DEVICE operator uint3() const { return uint3{__x(), __y(), __z()}; }   \
  };                                                                                   \
  static constexpr __device__ __wavecheck_##name name{};
__WAVECHECK_TRIPLE(threadIdx, item_id)
__WAVECHECK_TRIPLE(blockIdx, group_id)
__WAVECHECK_TRIPLE(blockDim, group_size)
__WAVECHECK_TRIPLE(gridDim, group_count)

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

__WAVECHECK_DEVICE void __syncthreads() { __wavecheck::barrier(); }
__WAVECHECK_DEVICE void __threadfence_block() { __wavecheck::fence_group(); }
__WAVECHECK_DEVICE void __threadfence() { __wavecheck::fence_device(); }
__WAVECHECK_DEVICE void __threadfence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
__WAVECHECK_DEVICE void __trap() { __builtin_trap(); }
template <class T> __WAVECHECK_DEVICE T __ldg(const T *address) { return *address; }

__WAVECHECK_DEVICE void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
__WAVECHECK_DEVICE void *memset(void *to, int byte, size_t bytes) { return __builtin_memset(to, byte, bytes); }

// Clang turns a call into ROCm's hostcall protocol for AMDGPU, and LLVM into OpenCL's instruction for SPIR-V.
extern "C" __device__ int printf(const char *, ...);
__WAVECHECK_DEVICE void abort() noexcept { __builtin_trap(); }
#ifdef __AMDGCN__
__WAVECHECK_DEVICE long long clock64() { return __builtin_readcyclecounter(); }
#endif

// What the C library's assert() calls.
extern "C" __WAVECHECK_DEVICE void __assert_fail(const char *, const char *, unsigned, const char *) noexcept {
  __builtin_trap();
}

#include "hip_runtime_api.h"
#include "wavecheck_atomics.h"
#include "wavecheck_math.h"
#include "wavecheck_warp.h"

__WAVECHECK_DEVICE int __syncthreads_count(int predicate) {
  __shared__ int count;
  if (threadIdx.x + threadIdx.y + threadIdx.z == 0) count = 0;
  __syncthreads();
  if (predicate) atomicAdd(&count, 1);
  __syncthreads();
  int result = count;
  __syncthreads();
  return result;
}
__WAVECHECK_DEVICE int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
__WAVECHECK_DEVICE int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
