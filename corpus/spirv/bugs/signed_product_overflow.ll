; LLVM 22 takes any non-zero high half of OpSMulExtended for an overflow. So every negative product has one, and one that
; overflows only into the sign bit has none.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in i32[1] = -4
; BUFFER: out u8[1]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == 0

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i32, ptr addrspace(1) %in
  %both = call {i32, i1} @llvm.smul.with.overflow.i32(i32 %x, i32 5)
  %overflows = extractvalue {i32, i1} %both, 1
  %byte = zext i1 %overflows to i8
  store i8 %byte, ptr addrspace(1) %out
  ret void
}
