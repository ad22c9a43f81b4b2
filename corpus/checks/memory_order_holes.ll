; What only `memory-order` finds besides: a load of LDS in flight at a barrier, and a scalar load of what a store changed.
;
; DEFINE: %{run} = wavecheck cross %s --target gfx906 -e 'BUFFER: out u32[128] = 0' -e
; RUN: %{run} 'LAUNCH: overtaken<<<1, 128>>>(out)'
; RUN: not %{run} 'LAUNCH: overtaken<<<1, 128>>>(out)' --check memory-order | FileCheck %s
; CHECK: missing-wait: writes offset {{[0-9]+}} of shared memory, but wave {{[01]}} did not wait for its load from there
;
; RUN: not %{run} 'LAUNCH: scalar<<<1, 1>>>(out, 0)' --check memory-order | FileCheck %s --check-prefix=SCALAR
; SCALAR: in the scalar cache, since no `s_dcache_inv` came between
; RUN: %{run} 'LAUNCH: scalar<<<1, 1>>>(out, 1)' --check memory-order

@tile = internal addrspace(3) global [128 x i32] undef

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @overtaken(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %partner = xor i32 %id, 64
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %partner
  call void asm sideeffect "ds_read_b32 v9, $1\0As_barrier\0Ads_write_b32 $0, $0\0As_waitcnt lgkmcnt(0)", "v,v,~{v9}"(ptr addrspace(3) %own, ptr addrspace(3) %theirs)
  ret void
}

define amdgpu_kernel void @scalar(ptr addrspace(1) %out, i32 %invalidates) {
  call void asm sideeffect "s_load_dword s20, $0, 0\0Aglobal_store_dword $2, $3, $0\0As_cmp_eq_u32 $1, 0\0As_waitcnt vmcnt(0) lgkmcnt(0)\0As_cbranch_scc1 2\0As_dcache_inv\0As_load_dword s20, $0, 0\0As_waitcnt lgkmcnt(0)", "s,s,v,v,~{s20},~{scc}"(ptr addrspace(1) %out, i32 %invalidates, i32 0, i32 7)
  ret void
}
