; `x - -0.0` is +0 for either zero. LLVM 22 drops the subtraction, and so keeps a -0.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f32[2] = 0.0
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [-2.0, 0.0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <2 x float>, ptr addrspace(1) %data, i32 %lane
  %x = load <2 x float>, ptr addrspace(1) %slot
  %negated = fneg <2 x float> %x
  %difference = fsub <2 x float> %negated, <float 1.0, float -0.0>
  %result = fmul <2 x float> %difference, <float 2.0, float 3.0>
  store <2 x float> %result, ptr addrspace(1) %slot
  ret void
}
