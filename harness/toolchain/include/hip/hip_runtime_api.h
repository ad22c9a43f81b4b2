// Enough of the host API for a file with a main() to parse. Host code is never compiled or run.
#include "hip_runtime.h"
#ifndef __WAVECHECK_RUNTIME_API
#define __WAVECHECK_RUNTIME_API

enum hipError_t { hipSuccess, hipErrorInvalidValue, hipErrorOutOfMemory };
enum hipMemcpyKind {
  hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice, hipMemcpyDefault
};
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;

#define __WAVECHECK_HOST_API(name) template <class... Arguments> hipError_t name(Arguments &&...);
__WAVECHECK_HOST_API(hipMalloc) __WAVECHECK_HOST_API(hipMallocManaged) __WAVECHECK_HOST_API(hipHostMalloc)
__WAVECHECK_HOST_API(hipFree) __WAVECHECK_HOST_API(hipHostFree) __WAVECHECK_HOST_API(hipMemset)
__WAVECHECK_HOST_API(hipMemcpy) __WAVECHECK_HOST_API(hipMemcpyAsync) __WAVECHECK_HOST_API(hipMemcpyToSymbol)
__WAVECHECK_HOST_API(hipMemcpyFromSymbol) __WAVECHECK_HOST_API(hipDeviceSynchronize) __WAVECHECK_HOST_API(hipDeviceReset)
__WAVECHECK_HOST_API(hipSetDevice) __WAVECHECK_HOST_API(hipGetDevice) __WAVECHECK_HOST_API(hipGetDeviceCount)
__WAVECHECK_HOST_API(hipGetLastError) __WAVECHECK_HOST_API(hipPeekAtLastError) __WAVECHECK_HOST_API(hipLaunchKernel)
__WAVECHECK_HOST_API(hipStreamCreate) __WAVECHECK_HOST_API(hipStreamSynchronize) __WAVECHECK_HOST_API(hipStreamDestroy)
__WAVECHECK_HOST_API(hipEventCreate) __WAVECHECK_HOST_API(hipEventRecord) __WAVECHECK_HOST_API(hipEventSynchronize)
__WAVECHECK_HOST_API(hipEventElapsedTime) __WAVECHECK_HOST_API(hipEventDestroy)
const char *hipGetErrorString(hipError_t);

// What clang looks up for kernel<<<...>>>(...).
extern "C" hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t shared = 0, hipStream_t = nullptr);
extern "C" hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, hipStream_t = nullptr);

#define HIP_SYMBOL(name) name
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)

#endif
