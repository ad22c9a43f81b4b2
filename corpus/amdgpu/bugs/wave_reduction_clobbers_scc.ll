; The loop that `wave.reduce` becomes overwrites SCC, which holds the condition of a later `s_cselect_b32`.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx942
;
; BUFFER: flags u8[2] = 1
; BUFFER: data u32[64] = iota
; BUFFER: out u32[2]
; LAUNCH: kernel<<<1, 64>>>(flags, data, out)
; EXPECT: out == 0

define amdgpu_kernel void @kernel(ptr addrspace(1) %flags, ptr addrspace(1) %data, ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %own = load i32, ptr addrspace(1) %slot
  %bytes = load <2 x i8>, ptr addrspace(1) %flags, align 1
  %bits = trunc <2 x i8> %bytes to <2 x i1>
  %least = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %own, i32 0)
  store i32 %least, ptr addrspace(1) %slot
  %chosen = freeze <2 x i1> %bits
  %pair = select <2 x i1> %chosen, <2 x i32> zeroinitializer, <2 x i32> <i32 5, i32 -1>
  store <2 x i32> %pair, ptr addrspace(1) %out, align 4
  ret void
}
