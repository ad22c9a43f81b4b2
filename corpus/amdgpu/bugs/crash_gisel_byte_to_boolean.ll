; With 16-bit registers, GlobalISel cannot select this `G_TRUNC`.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx1100 --llc-arg=-global-isel -o %t.co

define void @invert(ptr addrspace(1) %flag) {
  %byte = load i8, ptr addrspace(1) %flag
  %old = trunc i8 %byte to i1
  %new = xor i1 %old, true
  %result = zext i1 %new to i8
  store i8 %result, ptr addrspace(1) %flag
  ret void
}
