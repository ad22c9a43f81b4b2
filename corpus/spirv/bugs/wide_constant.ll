; LLVM 22 writes only the low 64 bits of a 128-bit constant, and zeros above them.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in u64[2] = 1
; BUFFER: out u64[2]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == [4, 2]

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i128, ptr addrspace(1) %in, align 8
  %sum = add i128 %x, 18446744073709551619
  store i128 %sum, ptr addrspace(1) %out, align 8
  ret void
}
