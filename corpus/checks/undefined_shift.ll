; SPIR-V leaves a shift by the full width undefined. A select that discards the result makes it harmless.
;
; RUN: not wavecheck cross %s --target spirv64 --check undefined | FileCheck %s
; CHECK:      undefined-value: `plain[0]` depends on a result that the specification leaves undefined
; CHECK-NEXT:   in spirv64, kernel shift ({{.*}}undefined_shift.ll:[[#@LINE+7]])
; CHECK-NOT:  guarded
; CHECK:      FAIL: 1 finding
;
; BUFFER: guarded u32[1]
; BUFFER: plain u32[1]
; LAUNCH: shift<<<1, 1>>>(guarded, plain, 31)
; LAUNCH: shift<<<1, 1>>>(guarded, plain, 32)
; EXPECT: guarded == 0

define amdgpu_kernel void @shift(ptr addrspace(1) %guarded, ptr addrspace(1) %plain, i32 %count) {
  %shifted = shl i32 1, %count
  %fits = icmp ult i32 %count, 32
  %safe = select i1 %fits, i32 %shifted, i32 0
  store i32 %safe, ptr addrspace(1) %guarded
  store i32 %shifted, ptr addrspace(1) %plain
  ret void
}
