; %left, %middle and %right form a cycle, and each is an entry of it. LLVM 22's fix-irreducible sends the edge from
; %left to %middle through a guard block, and moves the phi operands of both edges out of %left there. The edge to
; %right then brings poison, and the loop never ends.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --max-steps 100000
;
; BUFFER: out u32[3]
; LAUNCH: kernel<<<1, 3>>>(out)
; EXPECT: out == [133, 132, 100]

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %starts_right = icmp eq i32 %lane, 0
  br i1 %starts_right, label %right, label %choose

choose:
  %starts_left = icmp eq i32 %lane, 1
  br i1 %starts_left, label %left, label %middle

left:
  %at_left = phi i32 [ 0, %choose ], [ %after_right, %right ]
  %after_left = add i32 %at_left, 10
  %is_large = icmp ugt i32 %at_left, 15
  br i1 %is_large, label %middle, label %right

middle:
  %at_middle = phi i32 [ 0, %choose ], [ %after_left, %left ]
  %after_middle = add i32 %at_middle, 100
  %is_done = icmp ult i32 %lane, 3
  br i1 %is_done, label %exit, label %right

right:
  %at_right = phi i32 [ 0, %entry ], [ %after_left, %left ], [ %after_middle, %middle ]
  %after_right = add i32 %at_right, 1
  %goes_on = icmp ult i32 %at_right, 1000
  br i1 %goes_on, label %left, label %exit

exit:
  %sum = phi i32 [ %after_middle, %middle ], [ %after_right, %right ]
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum, ptr addrspace(1) %to
  ret void
}
