; On gfx1250, LLVM 22's instruction selection deletes this whole kernel, with its store.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1250
;
; BUFFER: in f64[1] = 5
; BUFFER: out u64[1] = 0
; LAUNCH: convert<<<1, 1>>>(in, out)
; EXPECT: out == 0x8000000000000005

define amdgpu_kernel void @convert(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load double, ptr addrspace(1) %in
  %is_above = fcmp ogt double %x, -1.0
  %is_below = fcmp olt double %x, 0x43F0000000000000
  %fits = and i1 %is_above, %is_below
  %whole = fptoui double %x to i64
  %guarded = select i1 %fits, i64 %whole, i64 0
  %flipped = xor i64 %guarded, -9223372036854775808
  store i64 %flipped, ptr addrspace(1) %out
  ret void
}
