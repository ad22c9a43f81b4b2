; A dot product's result is read two instructions later, at the start of a loop, with no wait states. LLVM 22 gives the same
; two instructions theirs when no loop starts between them.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx942 --check hazards
;
; BUFFER: data u32[64] = iota
; LAUNCH: kernel<<<1, 64>>>(data, 3)

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %weights) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %bytes = load i32, ptr addrspace(1) %slot
  %dot = call i32 @llvm.amdgcn.sdot4(i32 %weights, i32 %bytes, i32 1000, i1 false)
  %most = call i32 @llvm.amdgcn.wave.reduce.max.i32(i32 %dot, i32 1)
  store i32 %most, ptr addrspace(1) %slot
  ret void
}
