; Tests and shaders make addresses from plain numbers, and some leave things for `llc` to drop or to regroup.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target gfx1030 | FileCheck %s

; CHECK: pass @absolute
define amdgpu_kernel void @absolute(i32 %x) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %offset = shl i32 %lane, 2
  %address = sub i32 65532, %offset
  %slot = inttoptr i32 %address to ptr addrspace(3)
  store i32 %x, ptr addrspace(3) %slot
  ret void
}

; CHECK-NEXT: pass @from_a_number
define i32 @from_a_number(i64 %number) {
  %next = add i64 %number, 4
  %slot = inttoptr i64 %next to ptr addrspace(1)
  %value = load i32, ptr addrspace(1) %slot
  ret i32 %value
}

; CHECK-NEXT: pass @through_a_variable
@table = external addrspace(4) constant ptr addrspace(1)
define i32 @through_a_variable() {
  %slot = load ptr addrspace(1), ptr addrspace(4) @table
  %value = load i32, ptr addrspace(1) %slot
  ret i32 %value
}

; CHECK-NEXT: pass @inlined
define internal i32 @inlined(i32 %x) alwaysinline {
  %twice = shl i32 %x, 1
  ret i32 %twice
}

; Small numbers give the same in any grouping.
; CHECK-NEXT: pass @regrouped
define float @regrouped(float %x, float %y) {
  %sum = fadd fast float %x, %y
  %more = fadd fast float %sum, %y
  %size = call fast float @llvm.fabs.f32(float %more)
  %product = fmul fast float %size, %x
  ret float %product
}

; CHECK-NEXT: undecided @regrouped_inexactly
define float @regrouped_inexactly(float %x) {
  %sum = fadd fast float %x, 0x3FB99999A0000000
  %more = fadd fast float %sum, 16777216.0
  ret float %more
}

; CHECK-NEXT: pass @survivors
define amdgpu_ps float @survivors(float %x) {
  %lives = fcmp ogt float %x, 1.0
  call void @llvm.amdgcn.kill(i1 %lives)
  ret float %x
}

; CHECK-NEXT: pass @fixed_up
; CHECK-NEXT: made external
; CALL: @fixed_up(float 3.0, float -2.0, float 5.0) == float -3.0
; CALL: @fixed_up(float 3.0, float 0.0, float 5.0) == float 0x7FF0000000000000
define float @fixed_up(float %quotient, float %denominator, float %numerator) {
  %result = call float @llvm.amdgcn.div.fixup.f32(float %quotient, float %denominator, float %numerator)
  ret float %result
}
