; `ubfe` and `sbfe` take their offset and their width modulo 32. Where they are constants and the value is uniform, SelectionDAG
; packs them whole into the operand of `s_bfe_u32`, whose width has seven bits.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: out u32[1]
; LAUNCH: kernel<<<1, 1>>>(out, 0xffffffffu32)
; EXPECT: out == 0x3ffffff

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %x) {
  %field = call i32 @llvm.amdgcn.ubfe.i32(i32 %x, i32 1, i32 58)
  store i32 %field, ptr addrspace(1) %out
  ret void
}
