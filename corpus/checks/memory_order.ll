; Messages between work-groups and between waves. The compiler's code raises nothing, and each step that AMDGPUUsage's
; tables ask for is missed when it is deleted.
;
; REQUIRES: llvm-22
; RUN: wavecheck cross %s --target gfx803,gfx90a,gfx942,gfx1030,gfx1100:wave64,gfx1201,gfx1250,spirv64 --check all
; RUN: wavecheck cross %s --target gfx90a,gfx942 --llc-arg=-mattr=+tgsplit --check all
; RUN: wavecheck cross %s --target gfx1100,gfx1201 --llc-arg=-mattr=+cumode --opt O0,O2 --check all
;
; DEFINE: %{cpu} = gfx942
; DEFINE: %{step} = buffer_wbl2
; DEFINE: %{without} = llc -mtriple=amdgcn-amd-amdhsa -mcpu=%{cpu} < %s | grep -v %{step} > %t.s && \
; DEFINE:   not wavecheck cross %t.s --target %{cpu} --plan %s --check memory-order | FileCheck %s --check-prefix
; RUN: %{without} WRITE-BACK
; WRITE-BACK: memory-order: could read an older value at offset 0 of buffer `sums`: {{.*}} no `buffer_wbl2 sc1` was waited for
; WRITE-BACK: at {{.*}}global_load_dword
; WRITE-BACK: and at {{.*}}global_store_dword
;
; REDEFINE: %{cpu} = gfx1030
; REDEFINE: %{step} = buffer_gl1_inv
; RUN: %{without} FAR
; FAR: in the L1 cache, since no `buffer_gl1_inv` came between
; FAR-NEXT: kernel groups
; FAR-NOT: kernel waves
;
; REDEFINE: %{step} = buffer_gl0_inv
; RUN: %{without} NEAR
; NEAR: kernel groups
; NEAR: in the L0 cache, since no `buffer_gl0_inv` came between
; NEAR-NEXT: kernel waves
; NEAR: kernel barrier
;
; REDEFINE: %{cpu} = gfx1201
; REDEFINE: %{step} = s_wait_storecnt
; RUN: %{without} WAIT
; WAIT: may still be in flight, since no `s_wait_storecnt` covered it
; WAIT: kernel waves
; WAIT: kernel barrier
;
; BUFFER: turn u32[1] = 0
; BUFFER: sums u32[2] = 0
; LAUNCH: groups<<<4, 1>>>(turn, sums)
; EXPECT: sums[0] == 4
;
; BUFFER: flag u32[1] = 0
; BUFFER: note u32[3] = 0
; LAUNCH: waves<<<1, 128>>>(flag, note)
; EXPECT: note == [5, 0, 5]
;
; BUFFER: halves u32[256] = 0
; LAUNCH: barrier<<<1, 128>>>(halves)
; EXPECT: halves[128..130] == [65, 66]

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()

; Each group adds one to a sum when its turn comes. It has loaded the word beside that before, so the line is cached.
define amdgpu_kernel void @groups(ptr addrspace(1) %turn, ptr addrspace(1) %sums) {
start:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %sum = getelementptr i32, ptr addrspace(1) %sums, i32 %id
  %next_to_it = getelementptr i32, ptr addrspace(1) %sum, i32 1
  %nought = load i32, ptr addrspace(1) %next_to_it
  %ticket = or i32 %group, %nought
  br label %spin
spin:
  %served = atomicrmw or ptr addrspace(1) %turn, i32 %nought syncscope("agent") acquire
  %is_mine = icmp eq i32 %served, %ticket
  br i1 %is_mine, label %add, label %spin
add:
  %before = load i32, ptr addrspace(1) %sum
  %after = add i32 %before, 1
  store i32 %after, ptr addrspace(1) %sum
  %passed = atomicrmw add ptr addrspace(1) %turn, i32 1 syncscope("agent") release
  ret void
}

; Work-item 127 writes a note for work-item 0, which is in another wave.
define amdgpu_kernel void @waves(ptr addrspace(1) %flag, ptr addrspace(1) %note) {
start:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  switch i32 %id, label %end [ i32 0, label %listen i32 127, label %write ]
write:
  store i32 5, ptr addrspace(1) %note
  %raised = atomicrmw xchg ptr addrspace(1) %flag, i32 1 syncscope("workgroup") release
  br label %end
listen:
  %own = getelementptr i32, ptr addrspace(1) %note, i32 %id
  %beside = getelementptr i32, ptr addrspace(1) %own, i32 1
  %nought = load i32, ptr addrspace(1) %beside
  br label %spin
spin:
  %seen = atomicrmw or ptr addrspace(1) %flag, i32 %nought syncscope("workgroup") acquire
  %is_raised = icmp ne i32 %seen, 0
  br i1 %is_raised, label %read, label %spin
read:
  %text = load i32, ptr addrspace(1) %own
  %copy = getelementptr i32, ptr addrspace(1) %note, i32 2
  store i32 %text, ptr addrspace(1) %copy
  br label %end
end:
  ret void
}

; Each work-item adds to its own word, and then copies one of the other half of the group.
define amdgpu_kernel void @barrier(ptr addrspace(1) %halves) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(1) %halves, i32 %id
  %nought = load i32, ptr addrspace(1) %own
  %number = add i32 %id, 1
  %sum = add i32 %number, %nought
  store i32 %sum, ptr addrspace(1) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %partner = xor i32 %id, 64
  %theirs = getelementptr i32, ptr addrspace(1) %halves, i32 %partner
  %value = load i32, ptr addrspace(1) %theirs
  %copy = getelementptr i32, ptr addrspace(1) %own, i32 128
  store i32 %value, ptr addrspace(1) %copy
  ret void
}
