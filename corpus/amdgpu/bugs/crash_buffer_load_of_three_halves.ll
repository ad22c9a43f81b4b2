; Instruction selection cannot widen a buffer load of three 16-bit elements. `instcombine` makes one of a load of four
; whose last is not used.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx1100 --passes instcombine -o %t.co

define <2 x i16> @ends(ptr addrspace(8) inreg %buffer) {
  %four = call <4 x i16> @llvm.amdgcn.raw.ptr.buffer.load.v4i16(ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  %two = shufflevector <4 x i16> %four, <4 x i16> poison, <2 x i32> <i32 0, i32 2>
  ret <2 x i16> %two
}
