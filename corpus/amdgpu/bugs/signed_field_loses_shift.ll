; A shift of `sbfe` is dropped when the width is a constant of more than 32, though only its low five bits count.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx942
;
; BUFFER: out u32[1]
; LAUNCH: kernel<<<1, 1>>>(out, 0x13, 0)
; EXPECT: out == 0x980000

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %x, i32 %offset) {
  %field = call i32 @llvm.amdgcn.sbfe.i32(i32 %x, i32 %offset, i32 63)
  %count = and i32 %x, 31
  %shifted = shl i32 %field, %count
  store i32 %shifted, ptr addrspace(1) %out
  ret void
}
