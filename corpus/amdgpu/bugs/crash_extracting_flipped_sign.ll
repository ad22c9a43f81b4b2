; LLVM 22 crashes with SIGSEGV as it emits the selected instructions. It takes an xor of a <2 x i32> with the sign bit, and
; a variable index.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u32[2] = [1, 2]
; LAUNCH: kernel<<<1, 1>>>(data, 1)
; EXPECT: data == [0x80000002, 2]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %which) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <2 x i32>, ptr addrspace(1) %data, i32 %lane
  %pair = load <2 x i32>, ptr addrspace(1) %slot
  %flipped = xor <2 x i32> %pair, splat (i32 -2147483648)
  %chosen = extractelement <2 x i32> %flipped, i32 %which
  store i32 %chosen, ptr addrspace(1) %slot
  ret void
}
