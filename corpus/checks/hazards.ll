; Instructions that are too close together. Only a path that runs gives a finding, and only when it is asked for.
;
; DEFINE: %{run} = wavecheck cross %s -e 'BUFFER: out u32[64]' -e
; RUN: %{run} 'LAUNCH: dpp<<<1, 64>>>(out, 0)' -e 'EXPECT: out == 7' --target gfx906 --check hazards
; RUN: not %{run} 'LAUNCH: dpp<<<1, 64>>>(out, 1)' --target gfx906 --check hazards 2>&1 | FileCheck %s
; CHECK: hazard: a vector write of a VGPR, then DPP that reads it: they need 2 wait states
; CHECK: v_mov_b32_dpp
; CHECK: v_mov_b32_e32 v{{[0-9]+}}, 7
;
; RUN: %{run} 'LAUNCH: dpp<<<1, 64>>>(out, 1)' -e 'EXPECT: out == 7' --target gfx906 2>&1 | FileCheck %s --check-prefix=WARNS
; RUN: wavecheck compile %s --target gfx906 -o %t && wavecheck inspect %t 2>&1 | FileCheck %s --check-prefix=WARNS
; WARNS: warning: {{.*}}hazard {{.*}} then DPP that reads it
;
; The hardware keeps these two in order from gfx10 on.
; RUN: %{run} 'LAUNCH: dpp<<<1, 64>>>(out, 1)' -e 'EXPECT: out == 7' --target gfx1030 --check hazards
;
; A return is one wait state of the four.
; RUN: not %{run} 'LAUNCH: returns<<<1, 64>>>(out)' --target gfx906 --check hazards 2>&1 | FileCheck %s --check-prefix=RETURNS
; RUN: not %{run} 'LAUNCH: passes_on<<<1, 64>>>(out)' --target gfx906 --check hazards 2>&1 | FileCheck %s --check-prefix=RETURNS
; RETURNS: hazard: a vector write of an SGPR, then its use to pick a lane
; RETURNS: ({{returns|passes_on}})
; RETURNS: v_readfirstlane_b32{{.*}}(callee)
;
; RUN: not %{run} 'LAUNCH: cached<<<1, 32>>>(out)' --target gfx1201 --check hazards 2>&1 | FileCheck %s --check-prefix=CACHED
; RUN: %{run} 'LAUNCH: awaited<<<1, 32>>>(out)' --target gfx1201 --check hazards
; RUN: %{run} 'LAUNCH: inherits<<<1, 32>>>(out, 0)' -e 'EXPECT: out[0] == 1' --target gfx1201 --check hazards
; RUN: not %{run} 'LAUNCH: inherits<<<1, 32>>>(out, 1)' --target gfx1201 --check hazards 2>&1 | FileCheck %s --check-prefix=CACHED
; CACHED: hazard: a write of an SGPR that a vector instruction has ever read, then a read of it: they need s_wait_alu

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @dpp(ptr addrspace(1) %out, i32 %skips) {
  %moved = call i32 asm sideeffect "s_cmp_lg_u32 $1, 0\0Av_mov_b32 $0, 7\0As_cbranch_scc1 1\0As_nop 0\0Av_mov_b32_dpp $0, $0 row_mirror", "=&v,s,~{scc}"(i32 %skips)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %moved, ptr addrspace(1) %at
  ret void
}

define internal void @callee() noinline {
  call void asm sideeffect "v_readfirstlane_b32 s20, v0", "~{s20}"()
  ret void
}

define amdgpu_kernel void @returns(ptr addrspace(1) %out) {
  call void @callee()
  call void asm sideeffect "v_readlane_b32 s21, v1, s20", "~{s21}"()
  ret void
}

define internal void @between() noinline {
  tail call void @callee()
  ret void
}

define amdgpu_kernel void @passes_on(ptr addrspace(1) %out) {
  call void @between()
  call void asm sideeffect "v_readlane_b32 s21, v1, s20", "~{s21}"()
  ret void
}

define amdgpu_kernel void @cached(ptr addrspace(1) %out) {
  %read = call i32 asm sideeffect "v_mov_b32 $0, s8\0As_mov_b32 s8, 1\0Av_mov_b32 $0, s8", "=v,~{s8}"()
  store i32 %read, ptr addrspace(1) %out
  ret void
}

; Only the caller's read makes the callee's write a hazard.
define internal void @writes(ptr addrspace(1) %out) noinline {
  %read = call i32 asm sideeffect "s_mov_b32 s24, 1\0Av_mov_b32 $0, s24", "=v,~{s24}"()
  store i32 %read, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @inherits(ptr addrspace(1) %out, i32 %reads) {
  %does = icmp ne i32 %reads, 0
  br i1 %does, label %read, label %skip
read:
  %unused = call i32 asm sideeffect "v_mov_b32 $0, s24", "=v,~{s24}"()
  call void @writes(ptr addrspace(1) %out)
  call void asm sideeffect "; This keeps the two calls apart.", ""()
  ret void
skip:
  call void @writes(ptr addrspace(1) %out)
  ret void
}

; The scalar unit reads no register until the vector unit has written its own, and that holds for a trap handler's too.
define amdgpu_kernel void @awaited(ptr addrspace(1) %out) {
  %read = call i32 asm sideeffect "v_mov_b32 $0, s8\0Av_readfirstlane_b32 s8, $0\0As_cmp_eq_u32 ttmp9, 0\0Av_mov_b32 $0, s8", "=v,~{s8},~{scc}"()
  store i32 %read, ptr addrspace(1) %out
  ret void
}
