; At -O0, LLVM 22 takes a dividend with many leading ones for a small number, divides as floats, and masks the quotient
; to a few bits.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1030 --opt O0
;
; BUFFER: word u32[1] = 9
; LAUNCH: divide<<<1, 1>>>(word)
; EXPECT: word == 429496728

define amdgpu_kernel void @divide(ptr addrspace(1) %word) {
  %loaded = load i32, ptr addrspace(1) %word
  %small = and i32 %loaded, 63
  %divisor = add i32 %small, 1
  %quotient = udiv i32 4294967280, %divisor
  store i32 %quotient, ptr addrspace(1) %word
  ret void
}
