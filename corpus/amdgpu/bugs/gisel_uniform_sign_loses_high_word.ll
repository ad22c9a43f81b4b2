; To extend a sign from above bit 32 of a uniform value, GlobalISel selects `s_bfe_i64` and gives it only the low word. The high one
; is left undefined.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: out i64[1]
; LAUNCH: kernel<<<1, 1>>>(out, 0x1200000034u64, 0x7700000000u64)
; EXPECT: out == -0x76ffffffcc

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  %narrow = trunc i64 %sum to i40
  %wide = sext i40 %narrow to i64
  store i64 %wide, ptr addrspace(1) %out
  ret void
}
