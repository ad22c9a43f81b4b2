; -0 is not less than +0, so the select keeps it. LLVM 22 selects `v_pk_max_f16`, for which +0 is the greater.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f16[2] = [-0.0, -3.0]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [-0.0, 0.0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <2 x half>, ptr addrspace(1) %data, i32 %lane
  %x = load <2 x half>, ptr addrspace(1) %slot
  %is_below = fcmp ult <2 x half> %x, zeroinitializer
  %clamped = select <2 x i1> %is_below, <2 x half> zeroinitializer, <2 x half> %x
  store <2 x half> %clamped, ptr addrspace(1) %slot
  ret void
}
