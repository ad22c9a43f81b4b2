; With the hardware's checks off, a load overwrites a register that a vector instruction may not yet have read.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1201 --check hazards --llc-arg=-amdgpu-expert-scheduling-mode
;
; BUFFER: data u32[64] = iota
; LAUNCH: kernel<<<1, 32>>>(data)

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load volatile i32, ptr addrspace(1) %slot
  %is_small = icmp ult i32 %x, 9
  call void @llvm.amdgcn.sched.barrier(i32 0)
  %y = load volatile i32, ptr addrspace(1) %slot
  %chosen = select i1 %is_small, i32 %y, i32 7
  store i32 %chosen, ptr addrspace(1) %slot
  ret void
}
