; LLVM 22 expands this atomic into a compare-and-swap loop whose new low word is a copy of the old one, where it
; should be all ones.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u64[1] = 0
; LAUNCH: k<<<1, 1>>>(data, 0)
; EXPECT: data == 0x7fffffffffffffff

define amdgpu_kernel void @k(ptr addrspace(1) %data, i64 %bits) {
  %operand = or i64 %bits, 9223372036854775807
  %old = atomicrmw or ptr addrspace(1) %data, i64 %operand syncscope("agent") monotonic
  ret void
}
