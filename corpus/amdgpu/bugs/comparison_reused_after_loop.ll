; The second switch compares %x with 1, as the first does. LLVM 22's machine-cse reuses the lane mask from inside the loop.
; That is from the last round, so it is zero for a lane that had already left.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u32[3] = 1
; LAUNCH: kernel<<<1, 3>>>(data)
; EXPECT: data == [7, 1, 1]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  br label %loop

loop:
  %round = phi i32 [ 0, %entry ], [ %next, %latch ]
  switch i32 %x, label %after [ i32 1, label %latch ]

latch:
  %next = add i32 %round, 1
  %stays = icmp ule i32 %next, %lane
  br i1 %stays, label %loop, label %after

after:
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %choose, label %again

again:
  switch i32 %x, label %mark [ i32 1, label %choose ]

choose:
  %is_later = icmp ugt i32 %lane, 0
  br i1 %is_later, label %exit, label %mark

mark:
  store i32 7, ptr addrspace(1) %slot
  br label %exit

exit:
  ret void
}
