; lower-atomic is wrong for a GPU, and stands in for a bug in the middle end. The flags come from the first RUN line.
;
; REQUIRES: llvm-22
; RUN: not wavecheck cross %s --target gfx906 --passes 'function(instcombine,lower-atomic,adce)'
; RUN: not wavecheck triage %s --out out --reduce-timeout 0.001 | FileCheck %s
; CHECK: bad: gfx906 O2 (LLVM 22) -passes=function(instcombine,lower-atomic,adce)
; CHECK: culprit: LowerAtomicPass, in the middle end (not proven
; CHECK: note: The reduction was stopped
;
; BUFFER: count u32[1] = 0
; LAUNCH: tally<<<1, 8>>>(count)
; EXPECT: count == 8

define amdgpu_kernel void @tally(ptr addrspace(1) %count) {
  %old = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic
  ret void
}
