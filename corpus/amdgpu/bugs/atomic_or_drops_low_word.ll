; The atomic becomes a compare-and-swap loop, with a `v_or_b32` for each half. The low half of %bits is -1, and LLVM
; 22's si-fold-operands turns `v_or_b32 old, -1` into a move of the old value, not of -1.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: cell u64[1] = 1
; LAUNCH: kernel<<<1, 1>>>(cell, 0)
; EXPECT: cell == 0x7fffffffffffffff

define amdgpu_kernel void @kernel(ptr addrspace(1) %cell, i64 %n) {
  %bits = or i64 %n, 9223372036854775807
  %old = atomicrmw or ptr addrspace(1) %cell, i64 %bits syncscope("agent") monotonic
  ret void
}
