; Two loops share a header, and the lanes leave the inner one in different rounds. LLVM 22's si-i1-copies merges the lane
; mask of %seen only round the outer loop. So it is that of the last `v_cmp`, which is zero for a lane that had already left.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100
;
; BUFFER: out u8[2]
; LAUNCH: kernel<<<1, 2>>>(out)
; EXPECT: out == [1, 1]

define internal i1 @same(i1 %x) noinline {
  ret i1 %x
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %inner

inner:
  %round = phi i32 [ 0, %entry ], [ %next, %inner ], [ %later, %outer ]
  %seen = call i1 @same(i1 true)
  %next = add i32 %round, 1
  %stays = icmp ule i32 %next, %lane
  br i1 %stays, label %inner, label %outer

outer:
  %later = add i32 %next, 1
  %is_done = icmp ugt i32 %later, %lane
  br i1 %is_done, label %exit, label %inner

exit:
  %byte = zext i1 %seen to i8
  %to = getelementptr i8, ptr addrspace(1) %out, i32 %lane
  store i8 %byte, ptr addrspace(1) %to
  ret void
}
