; A real bug from start to finish: LLVM 22's SPIR-V back end converts a true i1 to +1.0, where sitofp must give -1.0.
; There is no EXPECT, so the reference decides.
;
; REQUIRES: llvm-22
; RUN: not wavecheck triage %s --target spirv64 --out out --json | FileCheck %s --check-prefix=JSON
; JSON: "verdict":"finding"{{.*}}"culprit":{{[{].*}}"skippable":false,"stage":"back-end"}
;
; RUN: FileCheck %s --check-prefix=REDUCED --implicit-check-not=noise < out/reduced.ll
; REDUCED:      {{RUN}}: wavecheck cross %s --target spirv64
; REDUCED:      signs<<<1, 1>>>({{(in, )?}}out)
; REDUCED-NEXT: out == [-1.0]
; REDUCED:      sitofp i1
;
; RUN: FileCheck %s --check-prefix=REPORT < out/report.md
; REPORT: # spirv64: mismatch from `instruction-select`
; REPORT: llc -mtriple=spirv64-unknown-unknown -O0 -filetype=asm < input.ll
; REPORT: in kernel signs (reduced.ll:{{[56]}})
; REPORT: OpConvertSToF {{.*}} = 0x3f800000
; REPORT: OpStore {{.*}} stored = 0x3f800000, lanes 0x1
; REPORT: ## The first wrong instruction
; REPORT: = sitofp i1
; REPORT: right: 0xbf800000
; REPORT-NEXT: found: 0x3f800000
; REPORT: The binary has the very instructions that come out
; REPORT: | `host` | good |
;
; RUN: cd / && not sh %T/out/repro.sh | grep 'is not as expected' && cd %T
; RUN: not wavecheck test out/reduced.ll | grep '1 failed'
; RUN: wavecheck cross out/reduced.ll --target gfx906
;
; A report that has been edited is not overwritten.
; RUN: echo mine >> out/report.md
; RUN: not wavecheck triage %s --out out 2>&1 | grep 'it holds report.md, which is not as triage wrote it'
;
; BUFFER: in i32[64] = iota
; BUFFER: out f32[64]
; LAUNCH: signs<<<2, 32>>>(in, out)

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @signs(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %value = load i32, ptr addrspace(1) %from
  %small = icmp slt i32 %value, 5
  %sign = sitofp i1 %small to float
  %noise = fmul float %sign, 3.0
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %noise, ptr addrspace(1) %to
  ret void
}
