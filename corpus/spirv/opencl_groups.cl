// OpenCL C's work-group and subgroup functions, C11 atomics, generic pointers, async copies and program-scope variables,
// as LLVM's back end spells them and as the Khronos translator does.
// RUN: wavecheck cross %s --target spirv64,spirv32 --opt O0,O2 --subgroup-size 2 --check all
// RUN: clang-15 -target spir64 -cl-std=CL2.0 -O2 -emit-llvm -c %s -o %t.bc
// RUN: llvm-spirv-15 %t.bc -o %t.spv
// RUN: wavecheck run %t.spv --plan %s --subgroup-size 2 --check all
//
// BUFFER: in i32[4] = [5, -2, 7, 1]
// BUFFER: out i32[24]
// LAUNCH: groups<<<1, 4>>>(in, out)
// EXPECT: out == [5, 3, 10, 11,   -2, -2, -2, -2,   7, 7, 7, 7,   3, 3, 8, 8,   1, 7, -2, 5,   111, 111, 111, 111]
// LAUNCH: groups<<<1, 4>>>(in, out)
// EXPECT: out[20..24] == 122
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

global atomic_int total = ATOMIC_VAR_INIT(100);

__attribute__((noinline)) int follow(int *anywhere) { return *anywhere; }

kernel void groups(global int *in, global int *out) {
  local int tile[4];
  int i = get_local_id(0), x = in[i];
  event_t copied = async_work_group_copy(tile, in, 4, 0);
  wait_group_events(1, &copied);
  out[i] = work_group_scan_inclusive_add(x);
  out[4 + i] = work_group_reduce_min(x);
  out[8 + i] = work_group_broadcast(x, 2);
  out[12 + i] = sub_group_reduce_add(follow(&x));
  out[16 + i] = follow(&tile[3 - i]);
  atomic_fetch_add_explicit(&total, x, memory_order_relaxed);
  work_group_barrier(CLK_GLOBAL_MEM_FENCE);
  out[20 + i] = atomic_load(&total);
}
