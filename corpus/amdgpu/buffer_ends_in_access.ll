; Each word of a wide access has its own range check. The first lane is in range, the second half so, and the third not.
;
; REQUIRES: llvm-21+
; RUN: wavecheck compile %s --target gfx942 -o %t && wavecheck run %t --plan %s
; RUN: wavecheck compile %s --target gfx1201 -o %t && wavecheck run %t --plan %s
;
; BUFFER: words u32[6] = [1, 2, 3, 4, 5, 6]
; BUFFER: seen u32[6]
; LAUNCH: copy<<<1, 3>>>(words, seen, 12u64)
; EXPECT: seen == [1, 2, 3, 0, 0, 0]

define amdgpu_kernel void @copy(ptr addrspace(1) %words, ptr addrspace(1) %seen, i64 %bytes) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = shl i32 %id, 3
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %words, i16 0, i64 %bytes, i32 u0x30027000)
  %pair = call <2 x i32> @llvm.amdgcn.raw.ptr.buffer.load.v2i32(ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %at = getelementptr <2 x i32>, ptr addrspace(1) %seen, i32 %id
  store <2 x i32> %pair, ptr addrspace(1) %at
  ret void
}
