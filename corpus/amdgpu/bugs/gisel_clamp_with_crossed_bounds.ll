; At `O0`, GlobalISel turns a clamp of an `i64` that is cut to 16 bits into `v_med3_i32`, even if its upper bound is below its lower
; one.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --opt O0 --llc-arg=-global-isel
;
; BUFFER: out i16[1]
; LAUNCH: kernel<<<1, 1>>>(out, 100i64)
; EXPECT: out == 19

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i64 %x) {
  %raised = call i64 @llvm.smax.i64(i64 %x, i64 32)
  %lowered = call i64 @llvm.smin.i64(i64 %raised, i64 19)
  %narrow = trunc i64 %lowered to i16
  store i16 %narrow, ptr addrspace(1) %out
  ret void
}
