; A crash gets the same treatment, and needs no plan. gfx906 has no such instruction, and LLVM 22 selects it anyway.
;
; REQUIRES: llvm-22
; RUN: not wavecheck triage %s --target gfx906 --seed 3 --out "it's out" | FileCheck %s
; CHECK: compiler-crash: llc crashed
; CHECK: culprit: {{[Bb]ranch.relaxation.*}}, in the back end
; CHECK: reduced: from 5 instructions to {{[23]$}}
; RUN: grep 'Stack dump' "it's out/report.md"
;
; The script takes a toolchain by a relative path.
; RUN: mkdir 'my llvm' && sh -c 'for tool in llc opt; do ln -s "$(command -v $tool)" "my llvm"; done'
; RUN: not env LLVM='my llvm' sh "it's out/repro.sh" | grep 'llc crashed'
;
; An interrupt, which this llvm-reduce sends, keeps what there is. The target comes from the reproducer's RUN line.
; RUN: echo '#!/bin/sh' > 'my llvm/llvm-reduce' && echo 'kill -TERM $PPID; sleep 60' >> 'my llvm/llvm-reduce'
; RUN: chmod +x 'my llvm/llvm-reduce'
; RUN: not wavecheck triage "it's out/reduced.ll" --llvm 'my llvm' --out cut 2>&1 | FileCheck %s --check-prefix=CUT
; CUT: checking gfx906 O2 (LLVM {{[^,]*}}my llvm){{$}}
; CUT: culprit: {{[Bb]ranch.relaxation}}
; CUT: note: Triage was interrupted
; RUN: not sh cut/repro.sh | grep 'llc crashed'

declare i32 @llvm.amdgcn.permlane64(i32)

define void @swap(ptr addrspace(1) %values) {
  %old = load i32, ptr addrspace(1) %values
  %doubled = shl i32 %old, 1
  %new = call i32 @llvm.amdgcn.permlane64(i32 %doubled)
  store i32 %new, ptr addrspace(1) %values
  ret void
}
