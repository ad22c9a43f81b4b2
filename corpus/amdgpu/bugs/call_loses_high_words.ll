; A divergent call runs in a loop, once for each callee. In LLVM 22, si-form-memory-clauses leaves the live ranges of %c
; and %d without their upper halves in the second loop, so the moves of those halves into v1 and v3 are deleted.
; -verify-machineinstrs reports it.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u64[12] = [0x100000002, 0, 0x300000004, 0, 0x500000006, 0, 0x700000008, 0, 0x90000000a, 0, 0xb0000000c, 0]
; BUFFER: out u64[2]
; LAUNCH: kernel<<<1, 2>>>(data, out)
; EXPECT: out == [0x100000002, 0x700000008]

define internal i64 @first(i64 %a, i64 %b) noinline {
  ret i64 %a
}

define internal i64 @second(i64 %a, i64 %b) noinline {
  ret i64 %b
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %c_slot = getelementptr [2 x i64], ptr addrspace(1) %data, i32 %lane
  %d_slot = getelementptr i64, ptr addrspace(1) %c_slot, i32 4
  %c = load i64, ptr addrspace(1) %c_slot
  %d = load i64, ptr addrspace(1) %d_slot
  %is_first = icmp eq i32 %lane, 0
  %early = select i1 %is_first, ptr @second, ptr @first
  %unused = call i64 %early(i64 0, i64 0)
  %late = select i1 %is_first, ptr @first, ptr @second
  %result = call i64 %late(i64 %c, i64 %d)
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %lane
  store i64 %result, ptr addrspace(1) %to
  ret void
}
