; pow becomes exp2(y * log2(x)), which is a NaN for any negative x. -3 to the power 4 is 81.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f32[2] = [-3.0, 4.0]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data[0] == 81.0 within 16 ulp

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %x = load float, ptr addrspace(1) %slot
  %next = getelementptr float, ptr addrspace(1) %slot, i32 1
  %y = load float, ptr addrspace(1) %next
  %result = call float @llvm.pow.f32(float %x, float %y)
  store float %result, ptr addrspace(1) %slot
  ret void
}
