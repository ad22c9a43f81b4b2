; `fneg` only changes a sign. LLVM 22 selects `v_pk_add_f32` of the negation and -0, which flushes a subnormal in this mode.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx1250
;
; BUFFER: data u32[2] = [0x807fffff, 0x3f800000]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [0x007fffff, 0xbf800000]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <2 x float>, ptr addrspace(1) %data, i32 %lane
  %x = load <2 x float>, ptr addrspace(1) %slot
  %negated = fneg <2 x float> %x
  store <2 x float> %negated, ptr addrspace(1) %slot
  ret void
}
