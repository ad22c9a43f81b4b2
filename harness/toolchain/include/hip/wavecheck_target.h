// The few operations that each target spells in its own way. The other headers are written over these.
#pragma once

#ifdef __AMDGCN__ // Also defined for amdgcnspirv.

#define __WAVECHECK_AXIS(builtin, axis) (axis == 0 ? builtin##_x() : axis == 1 ? builtin##_y() : builtin##_z())

namespace __wavecheck {
__WAVECHECK_DEVICE unsigned item_id(int axis) { return __WAVECHECK_AXIS(__builtin_amdgcn_workitem_id, axis); }
__WAVECHECK_DEVICE unsigned group_id(int axis) { return __WAVECHECK_AXIS(__builtin_amdgcn_workgroup_id, axis); }
__WAVECHECK_DEVICE unsigned group_size(int axis) { return __WAVECHECK_AXIS(__builtin_amdgcn_workgroup_size, axis); }
__WAVECHECK_DEVICE unsigned group_count(int axis) {
  return __WAVECHECK_AXIS(__builtin_amdgcn_grid_size, axis) / group_size(axis);
}

// s_barrier orders no memory by itself, so without the fences LLVM would rightly leave out the waits.
__WAVECHECK_DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__WAVECHECK_DEVICE void wave_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
// Work-groups run one after another, so none can wait for the rest. wavecheck reports this instruction as unsupported.
__WAVECHECK_DEVICE void grid_barrier() { __builtin_amdgcn_s_sendmsghalt(0x0f, 0); }
__WAVECHECK_DEVICE void fence_group() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__WAVECHECK_DEVICE void fence_device() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }

__WAVECHECK_DEVICE unsigned lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0)); }
#if __clang_major__ >= 19
__WAVECHECK_DEVICE unsigned lanes() { return __builtin_amdgcn_wavefrontsize(); }
__WAVECHECK_DEVICE unsigned long long ballot(bool vote) { return __builtin_amdgcn_ballot_w64(vote); }
#else
__WAVECHECK_DEVICE unsigned lanes() { return __AMDGCN_WAVEFRONT_SIZE; }
__WAVECHECK_DEVICE unsigned long long ballot(bool vote) { return __builtin_amdgcn_uicmp(vote, 0, 33 /* != */); }
#endif
__WAVECHECK_DEVICE unsigned shuffle(unsigned value, unsigned from) {
  return __builtin_amdgcn_ds_bpermute(from << 2, value);
}
} // namespace __wavecheck

#else // LLVM's SPIR-V back end turns calls to these names into instructions.

typedef unsigned __wavecheck_ballot __attribute__((ext_vector_type(4)));
__device__ __attribute__((const)) size_t __spirv_BuiltInLocalInvocationId(int);
__device__ __attribute__((const)) size_t __spirv_BuiltInWorkgroupId(int);
__device__ __attribute__((const)) size_t __spirv_BuiltInWorkgroupSize(int);
__device__ __attribute__((const)) size_t __spirv_BuiltInNumWorkgroups(int);
__device__ __attribute__((const)) unsigned __spirv_BuiltInSubgroupLocalInvocationId();
__device__ __attribute__((const)) unsigned __spirv_BuiltInSubgroupMaxSize();
__device__ void __spirv_ControlBarrier(int execution, int memory, int semantics);
__device__ void __spirv_MemoryBarrier(int memory, int semantics);
__device__ unsigned __spirv_GroupNonUniformShuffle(int scope, unsigned value, unsigned from);
__device__ __wavecheck_ballot __spirv_GroupNonUniformBallot(int scope, bool vote);

namespace __wavecheck {
enum { device = 1, workgroup = 2, subgroup = 3 };
// Sequentially consistent, for work-group and global memory.
enum { all_memory = 0x10 | 0x100 | 0x200 };

__WAVECHECK_DEVICE unsigned item_id(int axis) { return __spirv_BuiltInLocalInvocationId(axis); }
__WAVECHECK_DEVICE unsigned group_id(int axis) { return __spirv_BuiltInWorkgroupId(axis); }
__WAVECHECK_DEVICE unsigned group_size(int axis) { return __spirv_BuiltInWorkgroupSize(axis); }
__WAVECHECK_DEVICE unsigned group_count(int axis) { return __spirv_BuiltInNumWorkgroups(axis); }

__WAVECHECK_DEVICE void barrier() { __spirv_ControlBarrier(workgroup, workgroup, all_memory); }
__WAVECHECK_DEVICE void wave_barrier() { __spirv_ControlBarrier(subgroup, subgroup, all_memory); }
__WAVECHECK_DEVICE void grid_barrier() { __spirv_ControlBarrier(device, device, all_memory); }
__WAVECHECK_DEVICE void fence_group() { __spirv_MemoryBarrier(workgroup, all_memory); }
__WAVECHECK_DEVICE void fence_device() { __spirv_MemoryBarrier(device, all_memory); }

__WAVECHECK_DEVICE unsigned lane() { return __spirv_BuiltInSubgroupLocalInvocationId(); }
__WAVECHECK_DEVICE unsigned lanes() { return __spirv_BuiltInSubgroupMaxSize(); }
__WAVECHECK_DEVICE unsigned long long ballot(bool vote) {
  __wavecheck_ballot votes = __spirv_GroupNonUniformBallot(subgroup, vote);
  return votes.x | (unsigned long long)votes.y << 32;
}
__WAVECHECK_DEVICE unsigned shuffle(unsigned value, unsigned from) {
  return __spirv_GroupNonUniformShuffle(subgroup, value, from);
}
} // namespace __wavecheck

#endif

// Declares __wavecheck::name over a maths function that needs a library: OpenCL.std's, or ROCm's on AMDGPU.
#ifdef __SPIRV__
#define __WAVECHECK_LIBRARY(name, type, suffix, parameters, arguments) \
  __device__ __attribute__((const)) type __spirv_ocl_##name parameters; \
  namespace __wavecheck { __WAVECHECK_DEVICE type name parameters { return __spirv_ocl_##name arguments; } }
#else
#define __WAVECHECK_LIBRARY(name, type, suffix, parameters, arguments)                \
  extern "C" __device__ __attribute__((const)) type __ocml_##name##_##suffix parameters; \
  namespace __wavecheck { __WAVECHECK_DEVICE type name parameters { return __ocml_##name##_##suffix arguments; } }
#endif
