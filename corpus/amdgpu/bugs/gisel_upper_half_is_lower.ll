; With 16-bit registers, GlobalISel takes the lower half of a word where it should take the upper one. The same goes for `sext` of a
; uniform pair, and for `fpext` that is folded into `v_fma_mix_f32`.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100 --llc-arg=-global-isel
;
; BUFFER: data u16[2] = [1, 2]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [2, 2049]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <2 x i16>, ptr addrspace(1) %data, i32 %lane
  %old = load <2 x i16>, ptr addrspace(1) %slot
  %new = shufflevector <2 x i16> %old, <2 x i16> <i16 61, i16 2049>, <2 x i32> <i32 1, i32 3>
  store <2 x i16> %new, ptr addrspace(1) %slot
  ret void
}
