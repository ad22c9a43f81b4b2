; GlobalISel cannot legalize the `G_ZEXT` of a Boolean to a byte that is left of this shuffle.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx1100 --llc-arg=-global-isel -o %t.co

define void @shuffle(ptr addrspace(1) %flags) {
  %bytes = load <4 x i8>, ptr addrspace(1) %flags, align 1
  %old = trunc <4 x i8> %bytes to <4 x i1>
  %new = shufflevector <4 x i1> %old, <4 x i1> zeroinitializer, <4 x i32> <i32 0, i32 5, i32 0, i32 6>
  %result = zext <4 x i1> %new to <4 x i8>
  store <4 x i8> %result, ptr addrspace(1) %flags, align 1
  ret void
}
