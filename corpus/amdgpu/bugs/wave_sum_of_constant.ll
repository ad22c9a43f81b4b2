; A wave's sum of a constant is folded to that constant, as its minimum rightly is.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: sum u32[1] = 0
; LAUNCH: kernel<<<1, 64>>>(sum)
; EXPECT: sum == [192]

define amdgpu_kernel void @kernel(ptr addrspace(1) %sum) {
  %all = call i32 @llvm.amdgcn.wave.reduce.add.i32(i32 3, i32 0)
  store i32 %all, ptr addrspace(1) %sum
  ret void
}
