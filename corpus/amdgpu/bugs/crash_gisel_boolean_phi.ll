; GlobalISel cannot select the phi of a uniform Boolean that the structurizer makes for this loop.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx906 --llc-arg=-global-isel -o %t.co

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %choice) {
entry:
  %a = load i16, ptr addrspace(1) %data
  br label %head

head:
  %round = phi i32 [ 0, %entry ], [ %next, %body ]
  switch i32 %choice, label %end [ i32 1, label %body ]

body:
  %next = add i32 %round, 1
  %has_fuel = icmp ule i32 %next, 7
  %is_positive = icmp sgt i16 %a, 0
  %goes_on = and i1 %is_positive, %has_fuel
  %stops = xor i1 %goes_on, true
  br i1 %stops, label %end, label %head

end:
  ret void
}
