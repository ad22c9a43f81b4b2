; A crash gets the same treatment, and needs no plan. gfx906 has no such instruction, and LLVM 22 selects it anyway.
;
; REQUIRES: llvm-22
; RUN: not wavecheck triage %s --target gfx906 --out out | FileCheck %s
; CHECK: compiler-crash: llc crashed
; CHECK: culprit: {{[Bb]ranch.relaxation.*}}, in the back end
; CHECK: reduced: from 5 instructions to {{[23]$}}
; RUN: not sh out/repro.sh | grep 'llc crashed'

declare i32 @llvm.amdgcn.permlane64(i32)

define void @swap(ptr addrspace(1) %values) {
  %old = load i32, ptr addrspace(1) %values
  %doubled = shl i32 %old, 1
  %new = call i32 @llvm.amdgcn.permlane64(i32 %doubled)
  store i32 %new, ptr addrspace(1) %values
  ret void
}
