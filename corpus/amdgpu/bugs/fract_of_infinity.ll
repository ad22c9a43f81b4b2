; An infinity less its floor is a NaN, which `minnum` drops. LLVM 22 makes this `v_fract`, which gives the NaN.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f32[2] = [inf, 2.25]
; LAUNCH: k<<<1, 2>>>(data)
; EXPECT: data == [bits(0x3f7fffff), 0.25]

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %any = load float, ptr addrspace(1) %at
  %quiet = fadd float %any, 0.0
  %x = call float @llvm.maxnum.f32(float %quiet, float 1.5)
  %floor = call float @llvm.floor.f32(float %x)
  %rest = fsub float %x, %floor
  %below_one = call float @llvm.minnum.f32(float %rest, float 0x3FEFFFFFE0000000)
  store float %below_one, ptr addrspace(1) %at
  ret void
}
