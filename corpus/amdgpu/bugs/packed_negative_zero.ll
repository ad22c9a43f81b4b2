; LLVM 22 packs a half with a constant -0 by clearing the upper 16 bits, which makes that +0.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f16[2] = [3.0, 4.0]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [3.0, -0.0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr half, ptr addrspace(1) %data, i32 %lane
  %x = load half, ptr addrspace(1) %slot
  %pair = insertelement <2 x half> <half poison, half -0.0>, half %x, i32 0
  store <2 x half> %pair, ptr addrspace(1) %slot
  ret void
}
