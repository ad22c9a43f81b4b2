; The high word of the result is all ones. On gfx1250 LLVM 22 copies it from `s0`, which still holds part of a pointer.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1250
;
; BUFFER: bytes u8[8] = 0xff
; BUFFER: out i64[1]
; LAUNCH: k<<<1, 1>>>(bytes, out)
; EXPECT: out == [-6143]

define amdgpu_kernel void @k(ptr addrspace(1) %bytes, ptr addrspace(1) %out) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %own = getelementptr i8, ptr addrspace(1) %bytes, i32 %group
  %at6 = getelementptr i8, ptr addrspace(1) %own, i32 6
  %at7 = getelementptr i8, ptr addrspace(1) %own, i32 7
  %first = load i8, ptr addrspace(1) %at6
  %second = load i8, ptr addrspace(1) %at7
  %top = lshr i8 %second, 7
  %a = trunc i8 %first to i1
  %b = trunc i8 %top to i1
  %both = mul i1 %a, %b
  %wide = zext i1 %both to i64
  %result = xor i64 %wide, -6144
  store i64 %result, ptr addrspace(1) %out
  ret void
}
