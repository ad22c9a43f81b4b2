; The division converts %dividend to a float, from 16 bits and with zeros above them. LLVM 22's si-peephole-sdwa folds
; the shift into that conversion as `sext(x) src0_sel:BYTE_1`, which copies the sign into all 32 bits.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u16[2] = [0x4000, 0x8000]
; LAUNCH: kernel<<<1, 2>>>(data)
; EXPECT: data == [0, 1]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i16, ptr addrspace(1) %data, i32 %lane
  %x = load i16, ptr addrspace(1) %slot
  %dividend = ashr i16 %x, 8
  %quotient = udiv i16 %dividend, %x
  store i16 %quotient, ptr addrspace(1) %slot
  ret void
}
