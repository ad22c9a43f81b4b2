; With 16-bit registers, GlobalISel cannot select the `G_MERGE_VALUES` of two halves that this load needs.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx1100 --llc-arg=-global-isel -o %t.co

define void @copy(ptr addrspace(1) %to, ptr addrspace(1) %from) {
  %bytes = load <3 x i8>, ptr addrspace(1) %from, align 1
  store <3 x i8> %bytes, ptr addrspace(1) %to, align 1
  ret void
}
