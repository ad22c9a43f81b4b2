; The comparison is uniform, but is made of lane masks, and `s_xor_b64 vcc, -1` sets the bits of the lanes that are not
; running. LLVM 22 gives `s_addc_u32` a carry if any bit of the result is set, with no regard to `exec`.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: bytes u8[2] = [0x80, 0]
; BUFFER: out u32[1]
; LAUNCH: kernel<<<1, 1>>>(bytes, out, 10)
; EXPECT: out == 10

define amdgpu_kernel void @kernel(ptr addrspace(1) %bytes, ptr addrspace(1) %out, i32 %n) {
  %next = getelementptr i8, ptr addrspace(1) %bytes, i32 1
  %x = load i8, ptr addrspace(1) %bytes
  %y = load i8, ptr addrspace(1) %next
  %x_top = lshr i8 %x, 7
  %y_top = lshr i8 %y, 7
  %x_bit = trunc i8 %x_top to i1
  %y_bit = trunc i8 %y_top to i1
  %holds = icmp ule i1 %x_bit, %y_bit
  %minus_carry = sext i1 %holds to i32
  %sum = sub i32 %n, %minus_carry
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
