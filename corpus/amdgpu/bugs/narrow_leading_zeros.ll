; LLVM 22 selects a bare `v_ffbh_u32`, which gives -1 for zero but counts in 32 bits, so the other results are 24 too
; high.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data i8[3] = [0, 1, 64]
; LAUNCH: kernel<<<1, 3>>>(data)
; EXPECT: data == [-1, 7, 1]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i8, ptr addrspace(1) %data, i32 %lane
  %x = load i8, ptr addrspace(1) %slot
  %has_bits = icmp ne i8 %x, 0
  %zeros = call i8 @llvm.ctlz.i8(i8 %x, i1 false)
  %result = select i1 %has_bits, i8 %zeros, i8 -1
  store i8 %result, ptr addrspace(1) %slot
  ret void
}
