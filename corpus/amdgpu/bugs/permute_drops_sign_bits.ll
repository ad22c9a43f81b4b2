; LLVM 22 selects one `v_perm_b32` that rotates the bytes, as if the shift brought in zeros and not copies of the sign.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u32[2] = [0x11223344, 0x81223344]
; LAUNCH: kernel<<<1, 2>>>(data)
; EXPECT: data == [0x44112233, 0xff812233]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %high = shl i32 %x, 24
  %low = ashr i32 %x, 8
  %both = or i32 %high, %low
  store i32 %both, ptr addrspace(1) %slot
  ret void
}
