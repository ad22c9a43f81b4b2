; `cvt.scalef32.sr.pk.fp4` replaces one byte of its first operand. LLVM 22 does not put that operand in the register that the
; instruction writes.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx950
;
; BUFFER: data u32[1] = 0x12345678
; LAUNCH: kernel<<<1, 1>>>(data, 1.0, 2.0)
; EXPECT: data == 0x12344278

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, float %a, float %b) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %old = load i32, ptr addrspace(1) %slot
  %first = insertelement <2 x float> poison, float %a, i32 0
  %pair = insertelement <2 x float> %first, float %b, i32 1
  %new = call i32 @llvm.amdgcn.cvt.scalef32.sr.pk.fp4.f32(i32 %old, <2 x float> %pair, i32 0, float 1.0, i32 1)
  store i32 %new, ptr addrspace(1) %slot
  ret void
}
