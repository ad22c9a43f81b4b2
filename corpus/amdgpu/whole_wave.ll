; LLVM turns one atomic for each lane into a scan across the wave, in lanes that the program has switched off too.
;
; REQUIRES: llvm-19+
; DEFINE: %{cross} = wavecheck cross %s --target gfx906,gfx942,gfx1030,gfx1030:wave64,gfx1100:wave64,gfx1201
; RUN: %{cross} --llc-arg=-amdgpu-atomic-optimizer-strategy=DPP
; RUN: %{cross} --llc-arg=-amdgpu-atomic-optimizer-strategy=Iterative
;
; Each odd lane adds its number, so lane 2n + 1 finds n squared.
; BUFFER: total u32[1] = 0
; BUFFER: before u32[32] = 9
; LAUNCH: add_odd<<<1, 32>>>(total, before)
; EXPECT: total == 256
; EXPECT: before[0..8] == [9, 0, 9, 1, 9, 4, 9, 9]
; EXPECT: before[28..32] == [9, 196, 9, 225]

define amdgpu_kernel void @add_odd(ptr addrspace(1) %total, ptr addrspace(1) %before) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %odd = trunc i32 %id to i1
  br i1 %odd, label %add, label %end
add:
  %old = atomicrmw add ptr addrspace(1) %total, i32 %id syncscope("agent") monotonic
  %at = getelementptr i32, ptr addrspace(1) %before, i32 %id
  store i32 %old, ptr addrspace(1) %at
  br label %end
end:
  ret void
}
