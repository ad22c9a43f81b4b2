; LLVM 22 gives an i1 the type OpTypeBool, and then shifts it with OpShiftRightLogical, which takes only integers.
; wavecheck runs such a module with a warning, so the validator is the judge here.
;
; REQUIRES: spirv-tools
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target spirv64 -o %t.spv
; RUN: spirv-val %t.spv

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %x, i32 %y) {
  %bit = icmp eq i32 %x, 1
  %count = icmp eq i32 %y, 1
  %shifted = lshr i1 %bit, %count
  %word = zext i1 %shifted to i32
  store i32 %word, ptr addrspace(1) %data
  ret void
}
