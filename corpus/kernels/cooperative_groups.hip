// RUN: wavecheck cross %s
// RUN: not wavecheck cross %s -e 'LAUNCH: whole_grid<<<2, 1>>>()' --json | FileCheck %s
// CHECK: "verdict":"unsupported"
//
// BUFFER: sums u32[16]
// BUFFER: odd u32[16] = 0
// BUFFER: ranks u32[16]
// LAUNCH: groups<<<2, (4, 2)>>>(sums, odd, ranks)
// EXPECT: sums == [6, 6, 6, 6, 22, 22, 22, 22, 38, 38, 38, 38, 54, 54, 54, 54]
// EXPECT: odd[..8] == [0, 0x430, 0, 0x451, 0, 0x472, 0, 0x473]
// EXPECT: ranks[..8] == [0x200a, 0x201a, 0x202a, 0x203a, 0x210a, 0x211a, 0x212a, 0x213a]
// LAUNCH: whole_grid<<<1, 4>>>()
#include <hip/hip_cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void groups(unsigned *sums, unsigned *odd, unsigned *ranks) {
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<4> tile = cg::tiled_partition<4>(block);
  unsigned id = cg::this_grid().thread_rank(), sum = id;
  for (unsigned by = 2; by; by /= 2) sum += tile.shfl_xor(sum, by);
  sums[id] = sum;
  ranks[id] = tile.meta_group_size() << 12 | tile.meta_group_rank() << 8 | tile.thread_rank() << 4 | tile.ballot(id & 1);
  block.sync();
  if (id & 1) {
    cg::coalesced_group active = cg::coalesced_threads();
    odd[id] = active.size() << 8 | active.shfl_down(id, 1) << 4 | active.thread_rank();
  }
}

__global__ void whole_grid() { cg::this_grid().sync(); }
