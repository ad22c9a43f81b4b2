; The moved value is used whole, and its lower half again in a pair of 16-bit registers. The move is folded into the first
; use, and the second is left with a half that nothing writes.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100
;
; BUFFER: data u32[2] = [0x00020001, 0x00040003]
; LAUNCH: kernel<<<1, 2>>>(data, 0)
; EXPECT: data == [0x00040000, 0x00020000]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i16 %upper) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %own = load <2 x i16>, ptr addrspace(1) %slot
  %neighbour = call <2 x i16> @llvm.amdgcn.update.dpp.v2i16(<2 x i16> poison, <2 x i16> %own, i32 177, i32 15, i32 15, i1 true)
  %changed = insertelement <2 x i16> %neighbour, i16 %upper, i32 1
  %difference = xor <2 x i16> %neighbour, %changed
  store <2 x i16> %difference, ptr addrspace(1) %slot
  ret void
}
