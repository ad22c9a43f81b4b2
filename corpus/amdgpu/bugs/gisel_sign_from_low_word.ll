; To extend a sign from bit 32 or above, GlobalISel takes the field from the low word of the value, and not from the high one.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: data i64[2] = [1, 0x100000000]
; LAUNCH: kernel<<<1, 2>>>(data)
; EXPECT: data == [1, -4294967296]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i64, ptr addrspace(1) %data, i32 %lane
  %x = load i64, ptr addrspace(1) %slot
  %narrow = trunc i64 %x to i33
  %wide = sext i33 %narrow to i64
  store i64 %wide, ptr addrspace(1) %slot
  ret void
}
