; GlobalISel puts a constant pointer into one `s_mov_b64`, whose literal has only 32 bits. The address is that of a
; plan's first buffer, when that is small.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: out u32[1]
; LAUNCH: kernel<<<1, 1>>>(out)
; EXPECT: out == 7

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  store i32 7, ptr addrspace(1) inttoptr (i64 u0x1008f0000000 to ptr addrspace(1))
  ret void
}
