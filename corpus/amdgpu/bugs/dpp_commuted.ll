; To fold the constant, LLVM swaps the operands of a DPP instruction, which then moves the wrong one.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1201
;
; BUFFER: data f32[2] = [0.125, 0.25]
; LAUNCH: kernel<<<1, 2>>>(data)
; EXPECT: data == [1.0, 0.25]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %x = load float, ptr addrspace(1) %slot
  %moved = call float @llvm.amdgcn.update.dpp.f32(float 0.0, float 1.0, i32 257, i32 15, i32 15, i1 true)
  %sum = fadd float %moved, %x
  %result = call float @llvm.amdgcn.fmed3.f32(float %sum, float 0.0, float 1.0)
  store float %result, ptr addrspace(1) %slot
  ret void
}
