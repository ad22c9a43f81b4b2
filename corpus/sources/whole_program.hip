// Host code that cannot compile here is left out, and the kernel that it launches is still instantiated.
//
// RUN: wavecheck cross %s 2>&1 | FileCheck %s
// CHECK: warning: the kernels were built without `absent/solver.h`, which was not found, and without host code
// RUN: not wavecheck cross %s --target gfx906 -DWRONG 2>&1 | FileCheck %s --check-prefix=WRONG
// WRONG: whole_program.hip:[[#@LINE+13]]:{{.*}}undeclared identifier 'nowhere'
//
// BUFFER: out u32[4]
// LAUNCH: scaled<3><<<1, 4>>>(out)
// EXPECT: out == [0, 3, 6, 9]
#include <hip/hip_runtime.h>
#ifndef WRONG
#include <absent/solver.h>
#endif

template <int Factor> __global__ void scaled(unsigned *out) {
  out[threadIdx.x] = threadIdx.x * Factor;
#ifdef WRONG
  nowhere();
#endif
}

static solverHandle_t handle;

int main() {
  unsigned *out;
  solverStream_t stream = solverCreate(&handle, "a } in a string");
  if (hipMalloc(&out, 16) == hipSuccess) {
    scaled<3><<<1, 4, 0, stream>>>(out);
  }
  return hipDeviceGetStreamPriorityRange(nullptr, nullptr);
}
