// Shuffles and votes across the lanes of a wave.
#pragma once

struct __wavecheck_warp_size {
  __WAVECHECK_DEVICE operator int() const { return __wavecheck::lanes(); }
};
static constexpr __device__ __wavecheck_warp_size warpSize{};

__WAVECHECK_DEVICE unsigned __lane_id() { return __wavecheck::lane(); }
__WAVECHECK_DEVICE void __syncwarp(unsigned long long = ~0ull) { __wavecheck::wave_barrier(); }

__WAVECHECK_DEVICE unsigned long long __ballot(int vote) { return __wavecheck::ballot(vote); }
__WAVECHECK_DEVICE unsigned long long __activemask() { return __ballot(1); }
__WAVECHECK_DEVICE int __any(int vote) { return __ballot(vote) != 0; }
__WAVECHECK_DEVICE int __all(int vote) { return __ballot(!vote) == 0; }
__WAVECHECK_DEVICE unsigned long long __ballot_sync(unsigned long long mask, int vote) { return __ballot(vote) & mask; }
__WAVECHECK_DEVICE int __any_sync(unsigned long long mask, int vote) { return __ballot_sync(mask, vote) != 0; }
__WAVECHECK_DEVICE int __all_sync(unsigned long long mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

namespace __wavecheck {
template <class T> __WAVECHECK_DEVICE T read_lane(T value, unsigned from) {
  if constexpr (sizeof(T) == 8) {
    auto bits = __builtin_bit_cast(unsigned long long, value);
    return __builtin_bit_cast(T, shuffle(bits, from) | (unsigned long long)shuffle(bits >> 32, from) << 32);
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(T, shuffle(__builtin_bit_cast(unsigned, value), from));
  } else if constexpr (sizeof(T) == 2) {
    return __builtin_bit_cast(T, (unsigned short)shuffle(__builtin_bit_cast(unsigned short, value), from));
  } else {
    return __builtin_bit_cast(T, (unsigned char)shuffle(__builtin_bit_cast(unsigned char, value), from));
  }
}
} // namespace __wavecheck

// `from` says which lane to read, in terms of this lane (`self`) and the first of its segment of `width` (`first`).
#define __WAVECHECK_SHUFFLE(name, type, from)                                                                    \
  template <class T> __WAVECHECK_DEVICE T name(T value, type by, int width = warpSize) {                         \
    unsigned self = __lane_id(), first = self & -width;                                                          \
    return __wavecheck::read_lane(value, from);                                                                  \
  }                                                                                                              \
  template <class T> __WAVECHECK_DEVICE T name##_sync(unsigned long long, T value, type by, int width = warpSize) { \
    return name(value, by, width);                                                                               \
  }
__WAVECHECK_SHUFFLE(__shfl, int, first + (by & (width - 1)))
__WAVECHECK_SHUFFLE(__shfl_up, unsigned, self - first >= by ? self - by : self)
__WAVECHECK_SHUFFLE(__shfl_down, unsigned, by < first + width - self ? self + by : self)
__WAVECHECK_SHUFFLE(__shfl_xor, int, (self ^ by) < first + width ? self ^ by : self)
