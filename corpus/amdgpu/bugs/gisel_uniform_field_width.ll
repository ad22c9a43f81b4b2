; `v_bfe_i32` takes its width modulo 32, and so do SelectionDAG and constant folding. For uniform operands GlobalISel selects
; `s_bfe_i32`, whose width has seven bits.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: field u32[1] = 0
; LAUNCH: kernel<<<1, 1>>>(field, 0x1234u32, 40u32)
; EXPECT: field == [0x34]

define amdgpu_kernel void @kernel(ptr addrspace(1) %field, i32 %word, i32 %width) {
  %low = call i32 @llvm.amdgcn.sbfe.i32(i32 %word, i32 0, i32 %width)
  store i32 %low, ptr addrspace(1) %field
  ret void
}
