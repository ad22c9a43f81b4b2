; GlobalISel turns the `select` into an `or`, and gives its scalar `s_or_b32` one operand that is 0 or 1 and another that
; is a lane mask. It then reads bit 0, which is clear in the mask when lane 0 is not running.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1201 --llc-arg=-global-isel
;
; BUFFER: out i32[2] = 7
; LAUNCH: kernel<<<1, 2>>>(out, 5, 3, 0)
; EXPECT: out == [7, -1]

define i32 @either(i32 inreg %a, i32 inreg %b, i32 inreg %c) noinline {
  %is_ordered = icmp sge i32 %a, %b
  %is_small = icmp slt i32 %c, 9
  %holds = select i1 %is_ordered, i1 %is_small, i1 true
  %result = sext i1 %holds to i32
  ret i32 %result
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %a, i32 %b, i32 %c) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %end, label %others

others:
  %result = call i32 @either(i32 inreg %a, i32 inreg %b, i32 inreg %c)
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %result, ptr addrspace(1) %slot
  br label %end

end:
  ret void
}
