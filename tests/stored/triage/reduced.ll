; RUN: wavecheck cross %s --target gfx906 --opt O2 '--passes=function(instcombine,lower-atomic,adce)'
;
; BUFFER: count u32[1] = 0
; LAUNCH: tally<<<1, 2>>>(count)
; EXPECT: count == [2]

define amdgpu_kernel void @tally(ptr addrspace(1) %count) {
  %old = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic, align 4
  ret void
}
