; The first of three waves takes a value from the last at a named barrier. The one between them takes no part.
;
; REQUIRES: llvm-22+
; DEFINE: %{run} = wavecheck cross %s --target gfx1250 --check all -e 'BUFFER: out u32[1] = 0' -e
; RUN: %{run} 'LAUNCH: pass<<<2, 96>>>(out, 2, 0)' -e 'EXPECT: out == 7'
;
; A barrier that expects three completes only if the second wave leaves it.
; RUN: %{run} 'LAUNCH: pass<<<1, 96>>>(out, 3, 1)' -e 'EXPECT: out == 7'
; RUN: not %{run} 'LAUNCH: pass<<<1, 96>>>(out, 3, 0)' 2>&1 | FileCheck %s
; CHECK: unsupported: a wait at a named barrier that nothing completes

@barrier = internal addrspace(3) global target("amdgcn.named.barrier", 0) poison
@word = internal addrspace(3) global i32 poison

define amdgpu_kernel void @pass(ptr addrspace(1) %out, i32 %expected, i32 %leaves) {
start:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = lshr i32 %id, 5
  %wave = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %own)
  call void @llvm.amdgcn.s.barrier.init(ptr addrspace(3) @barrier, i32 %expected)
  call void @llvm.amdgcn.s.barrier.join(ptr addrspace(3) @barrier)
  call void @llvm.amdgcn.s.barrier()
  switch i32 %wave, label %idle [ i32 0, label %take i32 2, label %give ]
take:
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @barrier, i32 0)
  call void @llvm.amdgcn.s.barrier.wait(i16 1)
  fence syncscope("workgroup") acquire
  %value = load i32, ptr addrspace(3) @word
  store i32 %value, ptr addrspace(1) %out
  ret void
give:
  store i32 7, ptr addrspace(3) @word
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier.signal.var(ptr addrspace(3) @barrier, i32 0)
  ret void
idle:
  %stays = icmp eq i32 %leaves, 0
  br i1 %stays, label %end, label %leave
leave:
  call void @llvm.amdgcn.s.barrier.leave(i16 1)
  br label %end
end:
  ret void
}
