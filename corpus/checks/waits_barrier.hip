// A barrier with no fence does not wait for the LDS store before it. That matters only if another wave reads the word.
//
// REQUIRES: llvm-19+
// RUN: wavecheck cross %s --target gfx90a,gfx1100,gfx1201 -D PEER=1
// RUN: not wavecheck cross %s --target gfx1100 -D PEER=64 2>&1 | FileCheck %s
// RUN: not wavecheck cross %s --target gfx1201 -D PEER=64 --opt O0 2>&1 | FileCheck %s
// CHECK:     missing-wait: reads offset {{[0-9]+}} of shared memory, but wave {{[0-3]}} did not wait for its store there
// CHECK-DAG: ds_load_b32
// CHECK-DAG: ds_store_b32
//
// BUFFER: out u32[128]
// LAUNCH: exchange<<<1, 128>>>(out)
#include <hip/hip_runtime.h>

#ifdef __GFX12__
#define BARRIER "s_barrier_signal -1\ns_barrier_wait -1"
#else
#define BARRIER "s_barrier"
#endif

__global__ void exchange(unsigned *out) {
  __shared__ unsigned words[128];
  auto lds = (__attribute__((address_space(3))) unsigned *)words;
  asm volatile("ds_write_b32 %0, %1\n" BARRIER ::"v"(lds + threadIdx.x), "v"(threadIdx.x + 0) : "memory");
  out[threadIdx.x] = lds[threadIdx.x ^ PEER];
}
