; A uniform count of zeros in 64 bits that has to move to the vector unit adds 32 to the count of one word. That is -1 for zero, so
; the sum must saturate, and on gfx8 it does not.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx803
;
; BUFFER: out u64[1]
; LAUNCH: kernel<<<1, 1>>>(out, 0u64, 5u64)
; EXPECT: out == 64

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i64 %a, i64 %b) {
  %product = mul i64 %a, %b
  %zeros = call i64 @llvm.cttz.i64(i64 %product, i1 false)
  store i64 %zeros, ptr addrspace(1) %out
  ret void
}
