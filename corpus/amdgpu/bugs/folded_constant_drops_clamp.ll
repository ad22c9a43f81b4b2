; On gfx8, a constant is folded into a saturating addition by giving that the short encoding, which has no `clamp`.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx803
;
; BUFFER: data u32[1] = 0xffffff00
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == 0xffffffff

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %sum = call i32 @llvm.uadd.sat.i32(i32 %x, i32 1000)
  store i32 %sum, ptr addrspace(1) %slot
  ret void
}
