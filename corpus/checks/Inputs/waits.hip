// Runs the instructions in CODE with a global address in %0 and an LDS address in %1.
//
// BUFFER: words u32[64] = 0
// LAUNCH: run<<<1, 32>>>(words)
#include <hip/hip_runtime.h>

#ifdef __gfx1250__
#define WAIT "s_wait_idle"
#else
#define WAIT "s_waitcnt 0"
#endif

__global__ void run(unsigned *words) {
  __shared__ unsigned shared[64];
  auto lds = (__attribute__((address_space(3))) unsigned *)shared;
  asm volatile("v_mov_b32 v12, 0\n" CODE "\n" WAIT ::"v"(words), "v"(lds) : "v10", "v11", "v12", "s20", "memory");
}
