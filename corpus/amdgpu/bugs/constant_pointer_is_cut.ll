; GlobalISel puts a constant pointer into one `s_mov_b64`, whose literal has only 32 bits.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: out u32[2]
; LAUNCH: kernel<<<1, 1>>>(out, 1)
; EXPECT: out == [5, 7]

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %choice) {
  %is_zero = icmp eq i32 %choice, 0
  %pointer = select i1 %is_zero, ptr addrspace(1) %out, ptr addrspace(1) inttoptr (i64 30064771077 to ptr addrspace(1))
  store ptr addrspace(1) %pointer, ptr addrspace(1) %out
  ret void
}
