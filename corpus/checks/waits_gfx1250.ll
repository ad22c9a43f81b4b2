; gfx1250's copies to LDS, each with the wait that it needs and without, and a source that a replay would read again.
;
; REQUIRES: llvm-22+
; DEFINE: %{run} = wavecheck cross %s --target gfx1250 -e 'BUFFER: in u32[40] = iota' -e 'BUFFER: out u32[32]' -e
; RUN: %{run} 'LAUNCH: copy<<<1, 32>>>(in, out, 1)' -e 'EXPECT: out[29..32] == [29, 30, 31]'
; RUN: not %{run} 'LAUNCH: copy<<<1, 32>>>(in, out, 0)' 2>&1 | FileCheck %s --check-prefix=COPY
; COPY: missing-wait
; COPY: global_load_async_to_lds_b32
;
; A tile of 4 rows of 8, from a tensor of 3 rows of 6 that are 10 apart.
; RUN: %{run} 'LAUNCH: tile<<<1, 32>>>(in, out, 1)' \
; RUN:   -e 'EXPECT: out == [0,1,2,3,4,5,0,0, 10,11,12,13,14,15,0,0, 20,21,22,23,24,25,0,0, 0,0,0,0,0,0,0,0]'
; RUN: not %{run} 'LAUNCH: tile<<<1, 32>>>(in, out, 0)' 2>&1 | FileCheck %s --check-prefix=TILE
; TILE: missing-wait
; TILE: tensor_load_to_lds
;
; Two tiles of a row of 8 that start 22 elements apart, and go to places in LDS that are 16 apart. The second starts in
; column 2, so it leaves the tensor after 4.
; RUN: %{run} 'LAUNCH: tiles<<<1, 32>>>(in, out)' \
; RUN:   -e 'EXPECT: out[0..8] == [0,1,2,3,4,5,0,0]' -e 'EXPECT: out[16..24] == [22,23,24,25,0,0,0,0]'
;
; RUN: %{run} 'LAUNCH: translated<<<1, 32>>>(in)'
; RUN: %{run} 'LAUNCH: calls<<<1, 32>>>(in)'
; RUN: not %{run} 'LAUNCH: replay<<<1, 32>>>(in)' 2>&1 | FileCheck %s --check-prefix=REPLAY
; REPLAY: missing-wait: {{.*}}s_wait_xcnt

@lds = internal addrspace(3) global [32 x i32] poison

define amdgpu_kernel void @copy(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %waits) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %slot = getelementptr i32, ptr addrspace(3) @lds, i32 %id
  call void @llvm.amdgcn.global.load.async.to.lds.b32(ptr addrspace(1) %from, ptr addrspace(3) %slot, i32 0, i32 0)
  call void asm sideeffect "s_cmp_eq_u32 $0, 0\0As_cbranch_scc1 1\0As_wait_asynccnt 0", "s,~{scc},~{memory}"(i32 %waits)
  %word = load i32, ptr addrspace(3) %slot
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %word, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @tile(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %waits) {
  %address = ptrtoint ptr addrspace(1) %in to i64
  %typed = or i64 %address, u0x8000000000000000
  %halves = insertelement <2 x i64> <i64 1, i64 0>, i64 %typed, i32 1
  %first = bitcast <2 x i64> %halves to <4 x i32>
  call void @llvm.amdgcn.tensor.load.to.lds.d2(<4 x i32> %first, <8 x i32> <i32 u0x20000, i32 u0x60000, i32 u0x30000, i32 u0x80000, i32 4, i32 10, i32 0, i32 0>, i32 0)
  call void asm sideeffect "s_cmp_eq_u32 $0, 0\0As_cbranch_scc1 1\0As_wait_tensorcnt 0", "s,v,~{scc},~{memory}"(i32 %waits, ptr addrspace(3) @lds)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(3) @lds, i32 %id
  %word = load i32, ptr addrspace(3) %slot
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %word, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @tiles(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %address = ptrtoint ptr addrspace(1) %in to i64
  %typed = or i64 %address, u0x8000000000000000
  %halves = insertelement <2 x i64> <i64 1, i64 0>, i64 %typed, i32 1
  %first = bitcast <2 x i64> %halves to <4 x i32>
  call void @llvm.amdgcn.tensor.load.to.lds(<4 x i32> %first, <8 x i32> <i32 u0xa0000, i32 u0x60000, i32 u0x30000, i32 u0x80000, i32 1, i32 10, i32 0, i32 0>, <4 x i32> <i32 0, i32 16, i32 22, i32 u0x10000>, <4 x i32> zeroinitializer, i32 0)
  call void asm sideeffect "s_wait_tensorcnt 0", "v,~{memory}"(ptr addrspace(3) @lds)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(3) @lds, i32 %id
  %word = load i32, ptr addrspace(3) %slot
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %word, ptr addrspace(1) %to
  ret void
}

; A call waits by itself, before it writes the return address.
define amdgpu_kernel void @calls(ptr addrspace(1) %in) {
  call void asm sideeffect "s_mov_b64 s[20:21], $0\0Av_mov_b32 v10, 0\0Aglobal_store_b32 v10, v10, s[20:21]\0As_call_i64 s[20:21], 1\0As_branch 1\0As_set_pc_i64 s[20:21]", "s,~{v10},~{s20},~{s21}"(ptr addrspace(1) %in)
  ret void
}

define amdgpu_kernel void @replay(ptr addrspace(1) %in) {
  call void asm sideeffect "v_mov_b32 v10, 0\0Aglobal_load_b32 v11, v10, $0\0As_nop 0\0Av_mov_b32 v10, 1\0As_wait_loadcnt 0", "s,~{v10},~{v11}"(ptr addrspace(1) %in)
  ret void
}

define amdgpu_kernel void @translated(ptr addrspace(1) %in) {
  call void asm sideeffect "v_mov_b32 v10, 0\0Aglobal_load_b32 v11, v10, $0\0As_wait_xcnt 0\0Av_mov_b32 v10, 1\0As_wait_loadcnt 0", "s,~{v10},~{v11}"(ptr addrspace(1) %in)
  ret void
}
