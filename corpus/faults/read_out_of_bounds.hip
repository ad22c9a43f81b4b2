// One work-item of the second group gathers from past the end of the table.
//
// RUN: not wavecheck cross %s | FileCheck %s
// CHECK:      out-of-bounds: {{.*}}`table`
// CHECK-NEXT:   in spirv64, kernel gather ({{.*}}read_out_of_bounds.hip:[[#]])
// CHECK-NEXT:   at {{.*}}OpLoad
// CHECK-NEXT:     by work-group (1, 0, 0), work-item (2, 0, 0), wave 0, lane 2
// CHECK:        in gfx906, kernel gather
// CHECK-NEXT:   at 0x{{.*}}: global_load_dword {{.*}}read_out_of_bounds.hip:[[#@LINE+13]])
// CHECK-NEXT:     by work-group (1, 0, 0), work-item (2, 0, 0), wave 0, lane 2
// CHECK:        in gfx1100, kernel gather
// CHECK:      FAIL: 3 findings
//
// BUFFER: table u32[16] = iota
// BUFFER: at u32[8] = [0, 15, 3, 3, 9, 1, 16, 2]
// BUFFER: out u32[8]
// LAUNCH: gather<<<2, 4>>>(table, at, out)
#include <hip/hip_runtime.h>

extern "C" __global__ void gather(const unsigned *table, const unsigned *at, unsigned *out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = table[at[i]];
}
