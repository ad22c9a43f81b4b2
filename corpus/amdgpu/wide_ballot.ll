; In a wave of 32, LLVM reads all 64 bits of EXEC for a wide ballot of `true`, and counts on the upper ones being zeros.
;
; RUN: wavecheck cross %s --target gfx1030,gfx1100
;
; BUFFER: lanes u64[1] = 0
; LAUNCH: kernel<<<1, 3>>>(lanes)
; EXPECT: lanes == [7]

define amdgpu_kernel void @kernel(ptr addrspace(1) %lanes) {
  %running = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  store i64 %running, ptr addrspace(1) %lanes
  ret void
}
