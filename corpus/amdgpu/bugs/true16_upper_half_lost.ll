; %value is uniform, and is loaded in another block than the one that uses it. LLVM 22's si-fix-sgpr-copies widens it to
; a 32-bit VGPR and puts that whole register in the upper half of a REG_SEQUENCE. Later passes find the load dead, and
; the upper element is never written.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100
;
; BUFFER: data u16[4] = [1, 2, 3, 4]
; BUFFER: in u16[1] = 99
; BUFFER: flag u32[1] = 0
; LAUNCH: kernel<<<1, 2>>>(data, in, flag)
; EXPECT: data == [1, 99, 3, 99]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, ptr addrspace(1) %in, ptr addrspace(1) %flag) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <2 x i16>, ptr addrspace(1) %data, i32 %lane
  %x = load <2 x i16>, ptr addrspace(1) %slot
  %value = load i16, ptr addrspace(1) %in
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %mark, label %join

mark:
  store i32 1, ptr addrspace(1) %flag
  br label %join

join:
  %pair = insertelement <2 x i16> %x, i16 %value, i32 1
  store <2 x i16> %pair, ptr addrspace(1) %slot
  ret void
}
