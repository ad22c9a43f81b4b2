; A byte that is loaded from a buffer and sign-extended is loaded after the store that follows it, by LLVM 22.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1010
;
; BUFFER: cell u8[4] = 200
; BUFFER: out i32[1]
; LAUNCH: swap<<<1, 1>>>(cell, out)
; EXPECT: out == -56

define amdgpu_kernel void @swap(ptr addrspace(1) %cell, ptr addrspace(1) %out) {
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %cell, i16 0, i64 4, i32 822243328)
  %old = call i8 @llvm.amdgcn.raw.ptr.buffer.load.i8(ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  call void @llvm.amdgcn.raw.ptr.buffer.store.i8(i8 1, ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  %wide = sext i8 %old to i32
  store i32 %wide, ptr addrspace(1) %out
  ret void
}
