; With 16-bit registers, GlobalISel copies these Booleans from vector to scalar registers, and then cannot encode that.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx1100 --llc-arg=-global-isel -o %t.co

define amdgpu_kernel void @kernel(ptr addrspace(1) %flags) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i8, ptr addrspace(1) %flags, i32 %lane
  %byte = load i8, ptr addrspace(1) %slot
  %low = trunc i8 %byte to i1
  %top = lshr i8 %byte, 7
  %high = trunc i8 %top to i1
  br label %inner

inner:
  %round = phi i32 [ 0, %entry ], [ %next, %inner ], [ %later, %outer ]
  %next = add i32 %round, 1
  %has_fuel = icmp ule i32 %next, 7
  %stays = and i1 %low, %has_fuel
  br i1 %stays, label %inner, label %outer

outer:
  %later = add i32 %next, 1
  %has_more = icmp ule i32 %later, 7
  %returns = and i1 %high, %has_more
  %stops = xor i1 %returns, true
  br i1 %stops, label %end, label %inner

end:
  ret void
}
