; Every build that runs a wrong pass agrees, so one without it joins them. Inline assembly keeps the host out.
;
; REQUIRES: llvm-22
; RUN: not wavecheck cross %s --target gfx906,gfx1100 --passes lower-atomic | FileCheck %s --check-prefix=CROSS
; CROSS: gfx906 without lower-atomic
; RUN: not wavecheck triage %s --out out --reduce-timeout 0.001 | FileCheck %s
; CHECK: bad: gfx906 O2 (LLVM 22) -passes=lower-atomic
; CHECK: culprit: LowerAtomicPass, in the middle end
;
; BUFFER: count u32[1] = 0
; LAUNCH: tally<<<1, 8>>>(count)

define amdgpu_kernel void @tally(ptr addrspace(1) %count) {
  %one = call i32 asm "v_mov_b32 $0, 1", "=v"()
  %old = atomicrmw add ptr addrspace(1) %count, i32 %one monotonic
  ret void
}
