// The common part of the host API, so that most files with a main() parse at the first attempt. Host code is never
// compiled or run, so no value or layout here matters, and a statement that needs more is left out.
#include "hip_runtime.h"
#ifndef __WAVECHECK_RUNTIME_API
#define __WAVECHECK_RUNTIME_API

enum hipError_t { hipSuccess, hipErrorInvalidValue, hipErrorOutOfMemory, hipErrorNotReady, hipErrorNoDevice, hipErrorUnknown };
enum hipMemcpyKind {
  hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice, hipMemcpyDefault
};
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef void *hipDeviceptr_t;
typedef int hipDevice_t;
struct hipDeviceProp_t {
  char name[256], gcnArchName[256];
  size_t totalGlobalMem, totalConstMem, sharedMemPerBlock;
  int major, minor, warpSize, regsPerBlock, clockRate, multiProcessorCount, l2CacheSize, cooperativeLaunch;
  int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
};
#define hipStreamDefault 0
#define hipStreamNonBlocking 1
#define hipEventDefault 0
#define hipEventDisableTiming 2
#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2

#define __WAVECHECK_HOST_API(name) template <class... Arguments> hipError_t name(Arguments &&...);
__WAVECHECK_HOST_API(hipInit) __WAVECHECK_HOST_API(hipDriverGetVersion) __WAVECHECK_HOST_API(hipRuntimeGetVersion)
__WAVECHECK_HOST_API(hipMalloc) __WAVECHECK_HOST_API(hipMallocManaged) __WAVECHECK_HOST_API(hipMallocAsync)
__WAVECHECK_HOST_API(hipMallocHost) __WAVECHECK_HOST_API(hipMallocPitch) __WAVECHECK_HOST_API(hipHostMalloc)
__WAVECHECK_HOST_API(hipHostAlloc) __WAVECHECK_HOST_API(hipHostRegister) __WAVECHECK_HOST_API(hipHostUnregister)
__WAVECHECK_HOST_API(hipHostGetDevicePointer) __WAVECHECK_HOST_API(hipFree) __WAVECHECK_HOST_API(hipFreeAsync)
__WAVECHECK_HOST_API(hipFreeHost) __WAVECHECK_HOST_API(hipHostFree) __WAVECHECK_HOST_API(hipMemset)
__WAVECHECK_HOST_API(hipMemsetAsync) __WAVECHECK_HOST_API(hipMemcpy) __WAVECHECK_HOST_API(hipMemcpyAsync)
__WAVECHECK_HOST_API(hipMemcpy2D) __WAVECHECK_HOST_API(hipMemcpyHtoD) __WAVECHECK_HOST_API(hipMemcpyDtoH)
__WAVECHECK_HOST_API(hipMemcpyDtoD) __WAVECHECK_HOST_API(hipMemcpyPeer) __WAVECHECK_HOST_API(hipMemcpyToSymbol)
__WAVECHECK_HOST_API(hipMemcpyFromSymbol) __WAVECHECK_HOST_API(hipGetSymbolAddress)
__WAVECHECK_HOST_API(hipGetSymbolSize) __WAVECHECK_HOST_API(hipMemGetInfo) __WAVECHECK_HOST_API(hipMemPrefetchAsync)
__WAVECHECK_HOST_API(hipDeviceSynchronize) __WAVECHECK_HOST_API(hipDeviceReset) __WAVECHECK_HOST_API(hipSetDevice)
__WAVECHECK_HOST_API(hipGetDevice) __WAVECHECK_HOST_API(hipGetDeviceCount)
__WAVECHECK_HOST_API(hipGetDeviceProperties) __WAVECHECK_HOST_API(hipDeviceGetAttribute)
__WAVECHECK_HOST_API(hipDeviceCanAccessPeer) __WAVECHECK_HOST_API(hipDeviceEnablePeerAccess)
__WAVECHECK_HOST_API(hipDeviceDisablePeerAccess) __WAVECHECK_HOST_API(hipDeviceSetLimit)
__WAVECHECK_HOST_API(hipGetLastError) __WAVECHECK_HOST_API(hipPeekAtLastError) __WAVECHECK_HOST_API(hipLaunchKernel)
__WAVECHECK_HOST_API(hipLaunchCooperativeKernel) __WAVECHECK_HOST_API(hipStreamCreate)
__WAVECHECK_HOST_API(hipStreamCreateWithFlags) __WAVECHECK_HOST_API(hipStreamSynchronize)
__WAVECHECK_HOST_API(hipStreamWaitEvent) __WAVECHECK_HOST_API(hipStreamQuery) __WAVECHECK_HOST_API(hipStreamDestroy)
__WAVECHECK_HOST_API(hipEventCreate) __WAVECHECK_HOST_API(hipEventCreateWithFlags)
__WAVECHECK_HOST_API(hipEventRecord) __WAVECHECK_HOST_API(hipEventQuery) __WAVECHECK_HOST_API(hipEventSynchronize)
__WAVECHECK_HOST_API(hipEventElapsedTime) __WAVECHECK_HOST_API(hipEventDestroy) __WAVECHECK_HOST_API(hipModuleLoad)
__WAVECHECK_HOST_API(hipModuleLoadData) __WAVECHECK_HOST_API(hipModuleUnload)
__WAVECHECK_HOST_API(hipModuleGetFunction) __WAVECHECK_HOST_API(hipModuleLaunchKernel)
__WAVECHECK_HOST_API(hipOccupancyMaxActiveBlocksPerMultiprocessor)
__WAVECHECK_HOST_API(hipOccupancyMaxPotentialBlockSize)
const char *hipGetErrorName(hipError_t);
const char *hipGetErrorString(hipError_t);

// What clang looks up for kernel<<<...>>>(...).
extern "C" hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t shared = 0, hipStream_t = nullptr);
extern "C" hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, hipStream_t = nullptr);

#define HIP_SYMBOL(name) name
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)

#endif
