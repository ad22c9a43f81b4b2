; For an insertion into a <2 x i64> at a uniform index, LLVM 22 uses one `s_bitcmp0_b32` for both elements, so both
; are replaced or neither is.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u64[3] = [10, 20, 1]
; LAUNCH: k<<<1, 1>>>(data, 7)
; EXPECT: data == [10, 7, 1]

define amdgpu_kernel void @k(ptr addrspace(1) %data, i64 %value) {
  %pair = load <2 x i64>, ptr addrspace(1) %data
  %which.at = getelementptr i8, ptr addrspace(1) %data, i32 16
  %which = load i32, ptr addrspace(1) %which.at
  %index = and i32 %which, 1
  %result = insertelement <2 x i64> %pair, i64 %value, i32 %index
  store volatile <2 x i64> %result, ptr addrspace(1) %data
  ret void
}
