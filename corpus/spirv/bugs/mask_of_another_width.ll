; LLVM 22 folds the two casts to an OpBitwiseAnd of a 64-bit operand with a 32-bit mask, which has no meaning.
;
; REQUIRES: spirv-tools
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target spirv64 -o %t.spv
; RUN: spirv-val %t.spv
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in u64[1] = 0x1234
; BUFFER: out u32[1]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == 0x34

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i64, ptr addrspace(1) %in
  %byte = trunc i64 %x to i8
  %word = zext i8 %byte to i32
  store i32 %word, ptr addrspace(1) %out
  ret void
}
