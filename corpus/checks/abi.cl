// A function that changes a register behind the compiler's back.
//
// DEFINE: %{cross} = wavecheck cross %s --target gfx1100
// RUN: not %{cross} -D 'CODE="v_not_b32 v56, v56"' 2>&1 | FileCheck %s -DNAME=v56
// RUN: not %{cross} -D 'CODE="s_add_u32 s32, s32, 16"' --opt O0 2>&1 | FileCheck %s -DNAME=s32
// RUN: not %{cross} -D 'CODE="s_bitset0_b32 exec_lo, 3"' 2>&1 | FileCheck %s -DNAME=exec_lo
// CHECK:     abi-violation: `{{.*}}{{careless|outer}}{{.*}}` must preserve [[NAME]], but returns with it changed
// CHECK-DAG: s_setpc_b64
// CHECK-DAG: s_swappc_b64
//
// These are the caller's to save, in some version of LLVM at least.
// RUN: %{cross} -D 'CODE="v_not_b32 v48, v48\ns_not_b32 s40, s40"'
//
// An internal function need save nothing, unless its address is taken, but its caller answers for it.
// REDEFINE: %{cross} = wavecheck cross %s --target gfx1100 -D 'CODE="v_not_b32 v56, v56"' -D INTERNAL
// RUN: %{cross}
// RUN: not %{cross} -D TAKEN 2>&1 | FileCheck %s -DNAME=v56
// RUN: not %{cross} -D WRAPPED 2>&1 | FileCheck %s -DNAME=v56
//
// BUFFER: out u64[1]
// LAUNCH: call<<<1, 8>>>(out)
#ifdef INTERNAL
static
#endif
__attribute__((noinline)) void careless(void) { __asm volatile(CODE); }

__attribute__((noinline)) void outer(void) {
  careless();
  __asm volatile("");
}

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
kernel void call(global ulong *out) {
  // The descriptor must count the registers that CODE uses.
  __asm volatile("" ::: "v63");
#ifdef TAKEN
  *out = (ulong)&careless;
#endif
#ifdef WRAPPED
  outer();
#else
  careless();
#endif
}
