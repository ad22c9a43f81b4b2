; LLVM 22 folds the two casts to the constant that they start from, and stores all eight bytes of it.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in u8[1] = 0
; BUFFER: out u8[8] = 7
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == [1, 7, 7, 7, 7, 7, 7, 7]

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %bit = trunc i64 1 to i1
  %byte = zext i1 %bit to i8
  store i8 %byte, ptr addrspace(1) %out
  ret void
}
