; LLVM 22's fix-irreducible gives a phi an operand from a block that does not lead to it. Nothing can run that, but it proves the pass.
;
; REQUIRES: llvm-22
; RUN: rm -rf %t
; RUN: not wavecheck triage %s --target gfx1100 --opt O0 --max-steps 20000 --reduce-timeout 1 --out %t | FileCheck %s
; CHECK: culprit: fix-irreducible, in the back end{{$}}
; RUN: FileCheck %s --check-prefix=REPORT < %t/report.md
; REPORT: passes LLVM's verifier, and the IR that comes out does not
;
; BUFFER: out u32[8]
; LAUNCH: kernel<<<1, 8>>>(out)

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is_odd = trunc i32 %lane to i1
  %is_high = icmp ugt i32 %lane, 3
  br i1 %is_odd, label %count, label %choose

again:
  br i1 %is_high, label %count, label %choose

choose:
  %so_far = phi i32 [ 0, %entry ], [ %next, %again ]
  %two_bits = and i32 %lane, 3
  switch i32 %two_bits, label %exit [ i32 2, label %count ]

count:
  %round = phi i32 [ 0, %entry ], [ %next, %again ], [ %so_far, %choose ]
  %next = add i32 %round, 1
  %stays = icmp ule i32 %next, 7
  br i1 %stays, label %again, label %exit

exit:
  %rounds = phi i32 [ %so_far, %choose ], [ %next, %count ]
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %rounds, ptr addrspace(1) %slot
  ret void
}
