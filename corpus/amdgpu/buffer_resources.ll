; A buffer descriptor checks its own range: past the end a load gives zero and a store does nothing. The kernel has a
; stack as well, which older targets reach through a descriptor too.
;
; REQUIRES: llvm-21+
; RUN: wavecheck cross %s --target gfx906,gfx942,gfx1030,gfx1201 --opt O0,O2
;
; BUFFER: words u32[4] = [10, 20, 30, 40]
; BUFFER: seen u32[4]
; LAUNCH: bump<<<1, 4>>>(words, seen, 8u64)
; EXPECT: words == [11, 21, 30, 40]
; EXPECT: seen == [10, 20, 0, 0]

define amdgpu_kernel void @bump(ptr addrspace(1) %words, ptr addrspace(1) %seen, i64 %bytes) {
  %slot = alloca i32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = shl i32 %id, 2
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %words, i16 0, i64 %bytes, i32 u0x30027000)
  %word = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  store volatile i32 %word, ptr addrspace(5) %slot
  %more = add i32 %word, 1
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %more, ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %kept = load volatile i32, ptr addrspace(5) %slot
  %at = getelementptr i32, ptr addrspace(1) %seen, i32 %id
  store i32 %kept, ptr addrspace(1) %at
  ret void
}
