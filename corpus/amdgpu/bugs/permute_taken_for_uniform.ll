; `ds.permute` of uniform operands gives its value to one lane and zero to the rest. LLVM 22 takes the result for uniform, and
; drops the read of lane 4.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx942
;
; BUFFER: out u32[64]
; LAUNCH: kernel<<<1, 64>>>(out, 8)
; EXPECT: out == 0

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %address) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %sent = call i32 @llvm.amdgcn.ds.permute(i32 %address, i32 42)
  %fourth = call i32 @llvm.amdgcn.readlane.i32(i32 %sent, i32 4)
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %fourth, ptr addrspace(1) %slot
  ret void
}
