; SPIR-V's tests drop the results that they check. Where LLVM's layouts and SPIR-V's differ, there is no verdict.
;
; REQUIRES: llvm-22
; RUN: wavecheck validate %s --target spirv64 --opt O0 | FileCheck %s

; CHECK: pass @dropped
define spir_kernel void @dropped(i32 %x) {
  %square = mul i32 %x, %x
  ret void
}

; CHECK: pass @in_a_variable
define spir_kernel void @in_a_variable(i32 %x) {
  %variable = alloca i32
  %square = mul i32 %x, %x
  store i32 %square, ptr %variable
  ret void
}

; CHECK: undecided @computes_nothing
define spir_kernel void @computes_nothing(i32 %x) {
  %variable = alloca i32
  store i32 %x, ptr %variable
  ret void
}

; CHECK: unsupported @packed_argument {{.*}} `<2 x i1>`
define spir_kernel void @packed_argument(ptr addrspace(1) %out, <2 x i1> %bits) {
  %bytes = sext <2 x i1> %bits to <2 x i8>
  store <2 x i8> %bytes, ptr addrspace(1) %out
  ret void
}

; CHECK: pass @packed_for_another
declare spir_func i32 @another(<2 x i4>)
define spir_func i32 @packed_for_another() {
  %result = call spir_func i32 @another(<2 x i4> <i4 1, i4 1>)
  ret i32 %result
}

; CHECK: pass @has_a_token
define spir_func i32 @has_a_token(i32 %x) convergent {
  %token = call token @llvm.experimental.convergence.entry()
  %next = add i32 %x, 1
  ret i32 %next
}

; CHECK: pass @needs_the_whole_group
declare spir_func i32 @_Z21work_group_reduce_addi(i32) convergent
define spir_func i32 @needs_the_whole_group(i32 %x) convergent {
  %sum = call spir_func i32 @_Z21work_group_reduce_addi(i32 %x)
  ret i32 %sum
}

; CHECK: pass @dropped_address
define spir_kernel void @dropped_address(ptr addrspace(2) %table, i32 %index) {
  %slot = getelementptr i32, ptr addrspace(2) %table, i32 %index
  ret void
}

; The memory that it first lacked is no reason for its verdict.
; CHECK: pass @dropped_far_load
define spir_kernel void @dropped_far_load(ptr addrspace(1) %table) {
  %slot = getelementptr i32, ptr addrspace(1) %table, i32 200
  %value = load i32, ptr addrspace(1) %slot
  ret void
}

; CHECK: unsupported @switch_on_boolean {{.*}} the compiler's output is not valid
define spir_func i32 @switch_on_boolean(i1 %x) {
  switch i1 %x, label %no [ i1 true, label %yes ]
yes:
  ret i32 1
no:
  ret i32 2
}
