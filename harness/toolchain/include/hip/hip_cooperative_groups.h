// Cooperative groups: a block, tiles of it, the lanes that are active together, and the grid.
#pragma once
#include "hip_runtime.h"

namespace cooperative_groups {

// Every group but a block or a grid is a set of lanes of one wave.
class thread_group {
protected:
  enum Kind { lanes, block, grid } kind;
  unsigned count, rank;
  unsigned long long mask;
  __WAVECHECK_DEVICE thread_group(Kind kind, unsigned count, unsigned rank, unsigned long long mask = 0)
      : kind(kind), count(count), rank(rank), mask(mask) {}
  friend class coalesced_group;

public:
  __WAVECHECK_DEVICE unsigned size() const { return count; }
  __WAVECHECK_DEVICE unsigned num_threads() const { return count; }
  __WAVECHECK_DEVICE unsigned thread_rank() const { return rank; }
  __WAVECHECK_DEVICE bool is_valid() const { return true; }
  __WAVECHECK_DEVICE void sync() const {
    if (kind == lanes) return __syncwarp();
    if (kind == grid && gridDim.x * gridDim.y * gridDim.z > 1) __wavecheck::grid_barrier();
    __syncthreads();
  }
};

class thread_block : public thread_group {
public:
  __WAVECHECK_DEVICE thread_block()
      : thread_group(block, blockDim.x * blockDim.y * blockDim.z,
                     (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) {}
  static __WAVECHECK_DEVICE dim3 group_index() { return blockIdx; }
  static __WAVECHECK_DEVICE dim3 thread_index() { return threadIdx; }
  static __WAVECHECK_DEVICE dim3 group_dim() { return blockDim; }
  static __WAVECHECK_DEVICE dim3 dim_threads() { return blockDim; }
  static __WAVECHECK_DEVICE void sync() { __syncthreads(); }
};
__WAVECHECK_DEVICE thread_block this_thread_block() { return {}; }

class grid_group : public thread_group {
public:
  __WAVECHECK_DEVICE grid_group()
      : thread_group(grid, num_blocks() * thread_block().size(),
                     block_rank() * thread_block().size() + thread_block().thread_rank()) {}
  static __WAVECHECK_DEVICE unsigned num_blocks() { return gridDim.x * gridDim.y * gridDim.z; }
  static __WAVECHECK_DEVICE unsigned block_rank() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static __WAVECHECK_DEVICE dim3 group_dim() { return gridDim; }
};
__WAVECHECK_DEVICE grid_group this_grid() { return {}; }

class coalesced_group : public thread_group {
  unsigned siblings, place;

  // The lane of the member with a rank.
  __WAVECHECK_DEVICE unsigned lane_of(unsigned wanted) const {
    unsigned long long rest = mask;
    while (wanted--) rest &= rest - 1;
    return __ffsll(rest) - 1;
  }

public:
  __WAVECHECK_DEVICE coalesced_group(unsigned long long mask, unsigned siblings = 1, unsigned place = 0)
      : thread_group(lanes, __popcll(mask), __popcll(mask & ((1ull << __lane_id()) - 1)), mask), siblings(siblings),
        place(place) {}

  // The tile of `size` consecutive ranks that holds this thread.
  static __WAVECHECK_DEVICE coalesced_group tile(const thread_group &parent, unsigned size) {
    unsigned long long members = 0;
    if (parent.kind == lanes) {
      unsigned long long rest = parent.mask;
      for (unsigned nth = 0; rest; nth++, rest &= rest - 1)
        if (nth / size == parent.rank / size) members |= rest & -rest;
    } else {
      members = (size < 64 ? (1ull << size) - 1 : ~0ull) << (__lane_id() & -size);
    }
    return {members, (parent.count + size - 1) / size, parent.rank / size};
  }

  __WAVECHECK_DEVICE unsigned meta_group_size() const { return siblings; }
  __WAVECHECK_DEVICE unsigned meta_group_rank() const { return place; }
  __WAVECHECK_DEVICE void sync() const { __syncwarp(); }
  template <class T> __WAVECHECK_DEVICE T shfl(T value, unsigned from) const {
    return __wavecheck::read_lane(value, lane_of(from % count));
  }
  template <class T> __WAVECHECK_DEVICE T shfl_up(T value, unsigned by) const { return shfl(value, rank >= by ? rank - by : rank); }
  template <class T> __WAVECHECK_DEVICE T shfl_down(T value, unsigned by) const { return shfl(value, by < count - rank ? rank + by : rank); }
  template <class T> __WAVECHECK_DEVICE T shfl_xor(T value, unsigned by) const { return shfl(value, (rank ^ by) < count ? rank ^ by : rank); }
  __WAVECHECK_DEVICE int any(int vote) const { return (__ballot(vote) & mask) != 0; }
  __WAVECHECK_DEVICE int all(int vote) const { return !any(!vote); }
  // A bit for each rank.
  __WAVECHECK_DEVICE unsigned long long ballot(int vote) const {
    unsigned long long votes = __ballot(vote), packed = 0, rest = mask;
    for (unsigned nth = 0; rest; nth++, rest &= rest - 1) packed |= (unsigned long long)((votes & rest & -rest) != 0) << nth;
    return packed;
  }
};
__WAVECHECK_DEVICE coalesced_group coalesced_threads() { return {__activemask()}; }
__WAVECHECK_DEVICE coalesced_group this_thread() { return {1ull << __lane_id()}; }
__WAVECHECK_DEVICE coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
  return coalesced_group::tile(parent, size);
}

// `Parent` is only ever named, never needed.
template <unsigned Size, class Parent = void> class thread_block_tile : public coalesced_group {
  static_assert(Size > 0 && Size <= 64 && (Size & (Size - 1)) == 0, "a tile's size is a power of two, at most a wave");

public:
  __WAVECHECK_DEVICE explicit thread_block_tile(const coalesced_group &lanes) : coalesced_group(lanes) {}
  template <class Other> __WAVECHECK_DEVICE thread_block_tile(const thread_block_tile<Size, Other> &same) : coalesced_group(same) {}
  static __WAVECHECK_DEVICE constexpr unsigned size() { return Size; }
  static __WAVECHECK_DEVICE constexpr unsigned num_threads() { return Size; }
};
template <unsigned Size, class Parent> __WAVECHECK_DEVICE thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
  return thread_block_tile<Size, Parent>(tiled_partition(parent, Size));
}

template <class Group> __WAVECHECK_DEVICE void sync(const Group &group) { group.sync(); }
template <class Group> __WAVECHECK_DEVICE unsigned thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> __WAVECHECK_DEVICE unsigned group_size(const Group &group) { return group.size(); }

} // namespace cooperative_groups
