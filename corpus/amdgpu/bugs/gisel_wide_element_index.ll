; M0 counts registers. For a uniform 64-bit element GlobalISel gives `s_movrels_b64` the index of the element, and not twice that.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx1201 --llc-arg=-global-isel
;
; BUFFER: table u64[16] = iota
; BUFFER: out u64[1]
; LAUNCH: kernel<<<1, 1>>>(table, out, 6)
; EXPECT: out == 6

define amdgpu_kernel void @kernel(ptr addrspace(1) noalias %table, ptr addrspace(1) noalias %out, i32 %index) {
  %all = load <16 x i64>, ptr addrspace(1) %table
  %flipped = xor <16 x i64> %all, splat (i64 255)
  %element = extractelement <16 x i64> %flipped, i32 %index
  %restored = xor i64 %element, 255
  store i64 %restored, ptr addrspace(1) %out
  ret void
}
