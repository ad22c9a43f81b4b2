; A value that is passed behind a flag. The reference allows one result where the source synchronises, and says that the
; source is at fault where it does not.
;
; REQUIRES: llvm-22+
; DEFINE: %{edit} =
; DEFINE: %{kernel} = groups<<<3, 1>>>
; DEFINE: %{run} = sed '%{edit}' %s > %t.ll && wavecheck cross %t.ll --target reference -e 'BUFFER: flags u32[4] = [1, 0, 0, 0]' \
; DEFINE:   -e 'BUFFER: data u32[4] = 5' -e 'LAUNCH: %{kernel}(flags, data)' -e 'PRINT: data' 2>&1 | FileCheck %s --check-prefix
;
; RUN: %{run} GROUPS --implicit-check-not=warning
; GROUPS: data = [5, 6, 7, 8]
;
; Fences do the same, and so does an update that changes nothing.
; REDEFINE: %{edit} = s/ release, align/ monotonic, align/; s/ acquire, align/ monotonic, align/; s/; fence/fence/
; RUN: %{run} GROUPS --implicit-check-not=warning
; REDEFINE: %{edit} = s/load atomic i32, \(.*%%flag\) /atomicrmw add \1, i32 0 /
; RUN: %{run} GROUPS --implicit-check-not=warning
;
; With either half too weak the flag still arrives, and the data may not.
; REDEFINE: %{edit} = s/ release, align/ monotonic, align/
; RUN: %{run} RACES
; REDEFINE: %{edit} = s/ acquire, align/ monotonic, align/
; RUN: %{run} RACES
; REDEFINE: %{edit} = s/ release, align/ monotonic, align/; s/ acquire, align/ monotonic, align/; s/; fence syncscope("agent")/fence syncscope("workgroup")/
; RUN: %{run} RACES
; RACES: data = [5, 6, {{[^0-9]}}
;
; With too narrow a scope, not even the flag is sure to.
; REDEFINE: %{edit} = s/"agent") release,/"workgroup") release,/
; RUN: %{run} ONE-ORDER
; ONE-ORDER: the reference ran only one
;
; The first wave waits for the second, whose data is in another address space than the flag.
; REDEFINE: %{kernel} = waves<<<1, 65>>>
; REDEFINE: %{edit} =
; RUN: %{run} WAVES --implicit-check-not=warning
; WAVES: data = [9, 5, 5, 5]
; REDEFINE: %{edit} = s/"workgroup"/"workgroup-one-as"/
; RUN: %{run} UNKNOWN
; UNKNOWN: data = [{{[^0-9]}}
;
; A barrier orders nothing without its fences, or if they name another address space.
; REDEFINE: %{kernel} = barrier<<<1, 65>>>
; REDEFINE: %{edit} =
; RUN: %{run} WAVES
; REDEFINE: %{edit} = /^  fence.*release/d
; RUN: %{run} UNKNOWN
; REDEFINE: %{edit} = /^  fence.*acquire/d
; RUN: %{run} UNKNOWN
; REDEFINE: %{edit} = s/"local"/"global"/
; RUN: %{run} UNKNOWN
;
; A lane that waits for another of its own wave may do so for ever.
; RUN: sed 's/i32 64, label %%send/i32 1, label %%send/' %s > %t.ll && not wavecheck cross %t.ll --target reference \
; RUN:   -e 'BUFFER: flags u32[4] = 0' -e 'BUFFER: data u32[4] = 5' -e 'LAUNCH: waves<<<1, 2>>>(flags, data)' 2>&1 \
; RUN:   | FileCheck %s --check-prefix=OWN-WAVE
; OWN-WAVE: unsupported: {{.*}}depends on a value that the source does not fix
;
; A build's finding says whether the source shares it.
; DEFINE: %{plan} = -e 'BUFFER: flags u32[4] = [1, 0, 0, 0]' -e 'BUFFER: data u32[4] = 5' -e 'LAUNCH: groups<<<3, 1>>>(flags, data)'
; RUN: sed 's/ release, align/ monotonic, align/' %s > %t.ll && not wavecheck cross %t.ll --target gfx942 --check memory-order %{plan} \
; RUN:   | FileCheck %s --check-prefix=SOURCE
; SOURCE: memory-order:
; SOURCE: note: the source may be at fault

@shared = internal addrspace(3) global i32 poison

; Each group waits for its flag, adds one to what the last has sent, and sends that on.
define amdgpu_kernel void @groups(ptr addrspace(1) %flags, ptr addrspace(1) %data) {
start:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %flag = getelementptr i32, ptr addrspace(1) %flags, i32 %group
  br label %wait
wait:
  %seen = load atomic i32, ptr addrspace(1) %flag syncscope("agent") acquire, align 4
  %is_raised = icmp ne i32 %seen, 0
  br i1 %is_raised, label %send, label %wait
send:
  ; fence syncscope("agent") acquire
  %own = getelementptr i32, ptr addrspace(1) %data, i32 %group
  %old = load i32, ptr addrspace(1) %own
  %new = add i32 %old, 1
  %next = getelementptr i32, ptr addrspace(1) %own, i32 1
  store i32 %new, ptr addrspace(1) %next
  %next_flag = getelementptr i32, ptr addrspace(1) %flag, i32 1
  ; fence syncscope("agent") release
  store atomic i32 1, ptr addrspace(1) %next_flag syncscope("agent") release, align 4
  ret void
}

define amdgpu_kernel void @waves(ptr addrspace(1) %flags, ptr addrspace(1) %data) {
start:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  switch i32 %id, label %end [ i32 0, label %wait i32 64, label %send ]
send:
  store i32 9, ptr addrspace(3) @shared
  store atomic i32 2, ptr addrspace(1) %flags syncscope("workgroup") release, align 4
  br label %end
wait:
  %seen = load atomic i32, ptr addrspace(1) %flags syncscope("workgroup") acquire, align 4
  %is_raised = icmp eq i32 %seen, 2
  br i1 %is_raised, label %read, label %wait
read:
  %value = load i32, ptr addrspace(3) @shared
  store i32 %value, ptr addrspace(1) %data
  br label %end
end:
  ret void
}

define amdgpu_kernel void @barrier(ptr addrspace(1) %flags, ptr addrspace(1) %data) {
start:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %is_last = icmp eq i32 %id, 64
  br i1 %is_last, label %write, label %meet
write:
  store i32 9, ptr addrspace(3) @shared
  br label %meet
meet:
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !0
  %is_first = icmp eq i32 %id, 0
  br i1 %is_first, label %read, label %end
read:
  %value = load i32, ptr addrspace(3) @shared
  store i32 %value, ptr addrspace(1) %data
  br label %end
end:
  ret void
}

!0 = !{!"amdgpu-synchronize-as", !"local"}
