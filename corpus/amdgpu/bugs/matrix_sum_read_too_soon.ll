; On gfx950 only an MFMA of the same opcode may add to another's result at once. LLVM 22 lets any do so, and puts no
; wait states between these two. Later versions have the rule.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx950 --check hazards
;
; BUFFER: out f32[256]
; LAUNCH: kernel<<<1, 64>>>(out, 1.0)
; EXPECT: out == 5.0

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, float %x) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %lane
  %four = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %x, float %x, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  %five = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float %x, float %x, <4 x float> %four, i32 0, i32 0, i32 0)
  store <4 x float> %five, ptr addrspace(1) %slot
  ret void
}
