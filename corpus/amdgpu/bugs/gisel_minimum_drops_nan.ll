; GlobalISel takes a `minimum` to be no NaN when one operand is none, which holds only for `minnum`.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100 --llc-arg=-global-isel
;
; BUFFER: data f32[2] = [1, nan]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [nan, nan]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %next = getelementptr float, ptr addrspace(1) %slot, i32 1
  %x = load float, ptr addrspace(1) %slot
  %y = load float, ptr addrspace(1) %next
  %twice = fadd nnan float %x, %x
  %least = call float @llvm.minimum.f32(float %twice, float %y)
  store float %least, ptr addrspace(1) %slot
  ret void
}
