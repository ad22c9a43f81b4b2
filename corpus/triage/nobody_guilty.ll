; Correct code passes, and leaves no folder. A plan that no build satisfies blames no pass.
;
; DEFINE: %{triage} = wavecheck triage %s --target gfx906 --out out -e 'BUFFER: out u32[1]' -e 'LAUNCH: seven<<<1, 1>>>(out)'
; RUN: %{triage} | FileCheck %s --check-prefix=PASS
; PASS: pass: 1 launch on gfx906 {{.*}}1 value compared
; RUN: not test -e out
;
; RUN: not %{triage} -e 'EXPECT: out == 8' | FileCheck %s --implicit-check-not=culprit
; CHECK: note: No build is good, not even the reference, so the source or its plan is more likely wrong
; RUN: not sh out/repro.sh | grep 'is not as expected'
;
; Its own files are replaced, and no others are.
; RUN: not %{triage} -e 'EXPECT: out == 9' | grep 'No build is good'
; RUN: touch out/notes && not %{triage} 2>&1 | grep 'it holds notes'

define amdgpu_kernel void @seven(ptr addrspace(1) %out) {
  store i32 7, ptr addrspace(1) %out
  ret void
}
