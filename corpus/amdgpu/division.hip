// Division and square roots are sequences of helpers whose descriptions are wrong at the edges. They must give what
// the host does, on subnormals, infinities and quotients near the ends of the range.
//
// RUN: wavecheck cross %s --target host,gfx906,gfx1201
//
// BUFFER: singles f32[65536] = edges(1)
// BUFFER: doubles f64[65536] = edges(2)
// BUFFER: halves f16[65536] = edges(3)
// BUFFER: noise u64[65536] = random(4)
// BUFFER: single_results f32[98304]
// BUFFER: double_results f64[98304]
// BUFFER: half_results f16[32768]
// LAUNCH: divide<<<128, 256>>>(singles, doubles, halves, noise, single_results, double_results, half_results)
#include <hip/hip_runtime.h>

template <class T> __device__ void three(const T *edges, const T *anything, T *out, unsigned id) {
  out[3 * id] = edges[2 * id] / edges[2 * id + 1];
  out[3 * id + 1] = anything[2 * id] / anything[2 * id + 1];
  out[3 * id + 2] = sqrt(id % 2 ? edges[id] : anything[id]);
}

__global__ void divide(const float *singles, const double *doubles, const _Float16 *halves, const void *noise,
                       float *single_results, double *double_results, _Float16 *half_results) {
  unsigned id = blockIdx.x * 256 + threadIdx.x;
  three(singles, (const float *)noise, single_results, id);
  three(doubles, (const double *)noise, double_results, id);
  half_results[id] = halves[id] / ((const _Float16 *)noise)[id];
}
