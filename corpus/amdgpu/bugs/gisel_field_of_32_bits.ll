; GlobalISel extends the sign of a whole word with a `v_bfe_i32` of width 32, which the hardware takes as 0.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: data i64[1] = 0x80000000
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [1]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i64, ptr addrspace(1) %data, i32 %lane
  %x = load i64, ptr addrspace(1) %slot
  %shifted = ashr i64 %x, 31
  %word = trunc i64 %shifted to i32
  %wide = sext i32 %word to i64
  store i64 %wide, ptr addrspace(1) %slot
  ret void
}
