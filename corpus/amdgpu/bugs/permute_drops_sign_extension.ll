; LLVM 22 selects one `v_perm_b32` that takes the upper three bytes from %y alone, as if %wide had zeros there.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100
;
; BUFFER: bytes u8[8] = [0, 0, 0, 0x44, 0, 0, 0, 0x84]
; BUFFER: data u32[2] = 0x112233
; LAUNCH: kernel<<<1, 2>>>(bytes, data)
; EXPECT: data == [0x11223344, 0xffffff84]

define amdgpu_kernel void @kernel(ptr addrspace(1) %bytes, ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %y = load i32, ptr addrspace(1) %slot
  %from = getelementptr <4 x i8>, ptr addrspace(1) %bytes, i32 %lane
  %four = load <4 x i8>, ptr addrspace(1) %from
  %last = extractelement <4 x i8> %four, i32 3
  %wide = sext i8 %last to i32
  %high = shl i32 %y, 8
  %both = or i32 %wide, %high
  store i32 %both, ptr addrspace(1) %slot
  ret void
}
