; LLVM 22 expands a funnel shift for SPIR-V into a shift by the full width. The host cannot see that, so the pass is
; caught by the poison in its output. The parameter that the bug does not need is dropped.
;
; REQUIRES: llvm-22
; RUN: not wavecheck triage %s --target spirv64 --check undefined --out out | FileCheck %s
; CHECK: culprit: {{.*prepare-functions}}, in the back end{{$}}
; RUN: grep '^+.* lshr ' out/pass.diff
; RUN: grep -c 'BUFFER' out/reduced.ll | grep -x 1
;
; BUFFER: spare u32[1]
; BUFFER: out u32[1]
; LAUNCH: turn<<<1, 1>>>(spare, out)

declare i32 @llvm.fshl.i32(i32, i32, i32)

define amdgpu_kernel void @turn(ptr addrspace(1) %spare, ptr addrspace(1) %out) {
  %turned = call i32 @llvm.fshl.i32(i32 1, i32 2, i32 0)
  store i32 %turned, ptr addrspace(1) %out
  ret void
}
