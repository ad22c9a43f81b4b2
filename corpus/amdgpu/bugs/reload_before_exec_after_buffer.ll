; A divergent descriptor is used in a loop, after which SCC and then EXEC are restored. At `O0` the reloads of spilled registers
; come before both, when no lane is running.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx1100 --opt O0
;
; BUFFER: data u32[2] = [5, 6]
; BUFFER: out u32[2]
; BUFFER: wide u64[1]
; LAUNCH: kernel<<<1, 2>>>(data, out, wide, 1, 7u64)
; EXPECT: out == [5, 6]
; EXPECT: wide == 7

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, ptr addrspace(1) %out, ptr addrspace(1) %wide, i32 %choice, i64 %x) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %is_first = trunc i32 %choice to i1
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %slot, i16 0, i64 4, i32 822243328)
  %value = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
  store i32 %value, ptr addrspace(1) %to
  %chosen = select i1 %is_first, i64 %x, i64 0
  store i64 %chosen, ptr addrspace(1) %wide
  ret void
}
