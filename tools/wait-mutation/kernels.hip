// The subjects of the experiment. Each runs as one work-group of 128, with 4096 random words in each buffer.
#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(const unsigned *__restrict__ in, unsigned *__restrict__ out)
#define ID threadIdx.x

KERNEL(stream) { out[ID] = in[ID] * 3 + in[ID + 128] - in[ID + 256] * in[ID + 384]; }

KERNEL(chase) {
  unsigned at = ID;
  for (int step = 0; step < 5; step++) at = in[at % 4096];
  out[ID] = at;
}

KERNEL(scalar_chase) {
  unsigned at = in[0], sum = 0;
  for (unsigned step = 0; step < 3 + in[1] % 2; step++) sum += at = in[at % 4096];
  out[ID] = sum + ID;
}

KERNEL(unrolled_sum) {
  unsigned sum = 0;
#pragma unroll
  for (int row = 0; row < 12; row++) sum = sum * 31 + in[row * 130 + ID];
  out[ID] = sum;
}

KERNEL(carried_load) {
  unsigned next = in[ID], sum = 0;
#pragma nounroll
  for (int row = 1; row < 5; row++) {
    unsigned now = next;
    next = in[row * 128 + ID];
    sum += now / (row + 2);
  }
  out[ID] = sum ^ next;
}

KERNEL(branches) {
  unsigned x = in[ID];
  if (x & 1) x = in[x % 4096] + 1;
  else if (x & 2) x = in[ID + 7] * in[ID + 900];
  out[ID] = x;
}

KERNEL(divergent_loop) {
  unsigned sum = 0;
  for (unsigned step = 0; step < in[ID] % 5; step++) sum += in[(sum + step) % 4096];
  out[ID] = sum;
}

KERNEL(vectors) {
  uint4 a = ((const uint4 *)in)[ID], b = ((const uint4 *)in)[ID + 200];
  ((uint4 *)out)[ID] = make_uint4(a.w + b.x, a.z * b.y, a.y ^ b.z, a.x - b.w);
}

KERNEL(bytes) {
  const unsigned char *text = (const unsigned char *)in;
  out[ID] = text[ID * 3] * text[ID * 5 + 1] + (signed char)text[ID * 7 + 900];
}

KERNEL(halves) {
  typedef _Float16 pair __attribute__((ext_vector_type(2)));
  const _Float16 *halves = (const _Float16 *)in;
  pair a = {halves[ID * 3], halves[ID * 5 + 1]}, b = {halves[ID * 7], halves[ID + 999]};
  ((pair *)out)[ID] = a * b + a;
}

KERNEL(doubles) {
  const double *numbers = (const double *)in;
  ((double *)out)[ID] = numbers[ID] / numbers[ID + 300] + numbers[7];
}

__constant__ unsigned primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
KERNEL(constants) { out[ID] = primes[in[ID] % 8] * primes[in[5] % 8] + blockDim.x * gridDim.x; }

KERNEL(reverse) {
  __shared__ unsigned tile[128];
  tile[ID] = in[ID];
  __syncthreads();
  out[ID] = tile[127 - ID];
}

KERNEL(transpose) {
  __shared__ unsigned tile[16][17];
  tile[ID / 16][ID % 16] = in[ID];
  tile[ID / 16 + 8][ID % 16] = in[ID + 128];
  __syncthreads();
  out[ID] = tile[ID % 16][ID / 16] - tile[ID % 16][ID / 16 + 8];
}

KERNEL(scan) {
  __shared__ unsigned sums[2][128];
  sums[0][ID] = in[ID];
  __syncthreads();
#pragma unroll
  for (unsigned round = 0; round < 7; round++) {
    unsigned *from = sums[round % 2], width = 1 << round;
    sums[1 - round % 2][ID] = from[ID] + (ID >= width ? from[ID - width] : 0);
    __syncthreads();
  }
  out[ID] = sums[1][127 - ID];
}

KERNEL(matrix) {
  __shared__ float a[8][16], b[16][8];
  a[ID / 16][ID % 16] = in[ID] % 9;
  b[ID / 8][ID % 8] = in[ID + 128] % 9;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 16; k++) sum += a[7 - ID / 16][k] * b[k][ID % 8];
  out[ID] = sum;
}

KERNEL(histogram) {
  __shared__ unsigned counts[128];
  counts[ID] = 0;
  __syncthreads();
  unsigned before = atomicAdd(&counts[in[ID] % 128], 1);
  __syncthreads();
  out[ID] = counts[ID] + before / 256;
}

KERNEL(tickets) { out[atomicAdd(&out[4000], 1) % 2048] = atomicMax(&out[3000 + ID], in[ID]); }

KERNEL(swap_loop) {
  unsigned seen = out[ID % 4], wanted;
  do wanted = seen, seen = atomicCAS(&out[ID % 4], wanted, wanted * 3 + 1);
  while (seen != wanted);
}

KERNEL(shuffles) {
  unsigned x = in[ID];
  for (int mask = 1; mask < 16; mask *= 2) x += __shfl_xor(x, mask) * __shfl_up(x, 3);
  out[ID] = x;
}

KERNEL(private_array) {
  unsigned words[80];
#pragma nounroll
  for (int at = 0; at < 80; at++) words[at] = in[at * 40 + ID];
  words[in[ID] % 80] += words[in[ID + 1] % 80];
  out[ID] = words[ID % 80] * words[(ID + 9) % 80];
}

__device__ __noinline__ unsigned fetch(const unsigned *pointer) { return pointer[0] * pointer[1]; }
KERNEL(generic) {
  __shared__ unsigned tile[129];
  unsigned own[2] = {in[ID + 3], ID};
  tile[ID] = in[ID], tile[128] = 1;
  __syncthreads();
  out[ID] = fetch(ID % 3 == 0 ? in + ID : ID % 3 == 1 ? tile + 127 - ID : own);
}

__device__ __noinline__ unsigned descend(const unsigned *in, unsigned depth) {
  return depth == 0 ? in[ID] : descend(in + 1, depth - 1) * in[depth] + descend(in + 9, depth / 2);
}
KERNEL(recursion) { out[ID] = descend(in, in[ID] % 3); }

__device__ unsigned first(const unsigned *in) { return in[ID] + 1; }
__device__ unsigned second(const unsigned *in) { return in[ID * 2] * in[3]; }
__device__ unsigned (*table[2])(const unsigned *) = {first, second};
KERNEL(indirect) { out[ID] = table[in[ID] % 2](in) + in[ID + 50]; }

KERNEL(publish) {
  out[ID] = in[ID];
  __threadfence();
  __syncthreads();
  out[ID + 128] = atomicAdd(&out[127 - ID], 1);
}
