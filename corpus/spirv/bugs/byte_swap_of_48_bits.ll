; LLVM 22 expands llvm.bswap.i48 as if it had 64 bits, with shifts by 56.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in u64[1] = 0x010203040506
; BUFFER: out u64[1]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == 0x060504030201

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %wide = load i64, ptr addrspace(1) %in
  %x = trunc i64 %wide to i48
  %swapped = call i48 @llvm.bswap.i48(i48 %x)
  %result = zext i48 %swapped to i64
  store i64 %result, ptr addrspace(1) %out
  ret void
}
