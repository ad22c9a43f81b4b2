; GlobalISel selects a scalar `S_BFE_U32` for these constants, and then gives it a vector register for its result.
;
; XFAIL: llvm-22
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -global-isel %s -o %t.s

define <3 x i32> @insert(<3 x i32> %vector, i32 %index) {
  %field = call i32 @llvm.amdgcn.ubfe.i32(i32 -1, i32 15, i32 14)
  %changed = insertelement <3 x i32> %vector, i32 %field, i32 %index
  ret <3 x i32> %changed
}
