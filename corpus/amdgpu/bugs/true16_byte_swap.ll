; At O0, LLVM 22 swaps the bytes of each word of an i64 with `v_perm_b32`, after a `v_mov_b16` that copies only half of it.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100 --opt O0
;
; BUFFER: data u64[1] = [0x1122334455667788]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [0x8877665544332211]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i64, ptr addrspace(1) %data, i32 %lane
  %value = load i64, ptr addrspace(1) %own
  %swapped = call i64 @llvm.bswap.i64(i64 %value)
  store i64 %swapped, ptr addrspace(1) %own
  ret void
}
