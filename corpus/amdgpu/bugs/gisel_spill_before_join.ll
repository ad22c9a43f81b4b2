; At `O0`, GlobalISel puts a copy of a Boolean before the `SI_END_CF` that ends a loop. What is spilled around that copy is moved
; before EXEC is restored, when no lane is running.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --opt O0 --llc-arg=-global-isel
;
; BUFFER: out u32[2]
; BUFFER: flags u8[2]
; LAUNCH: kernel<<<1, 2>>>(out, flags)
; EXPECT: out == [101, 102]
; EXPECT: flags == [1, 0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, ptr addrspace(1) %flags) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %last = add i32 %lane, 100
  br label %loop

loop:
  %round = phi i32 [ %last, %entry ], [ %next, %loop ]
  %is_first = icmp eq i32 %lane, 0
  %next = add i32 %round, 1
  %stays = icmp ult i32 %next, %lane
  br i1 %stays, label %loop, label %exit

exit:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %next, ptr addrspace(1) %to
  %byte = zext i1 %is_first to i8
  %flag = getelementptr i8, ptr addrspace(1) %flags, i32 %lane
  store i8 %byte, ptr addrspace(1) %flag
  ret void
}
