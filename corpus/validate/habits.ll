; What tests only pretend to do is compared too. A function with nothing to compare never passes.
;
; REQUIRES: llvm-22
; RUN: wavecheck validate %s --target gfx1030 --llc-arg=-global-isel | FileCheck %s
; RUN: wavecheck validate %s --target gfx1030 --function dropped --keep-unused | FileCheck %s --check-prefix=KEPT
; RUN: not wavecheck validate %s --target gfx1030 --function dropped

@bias = external addrspace(1) global i32
declare ptr addrspace(1) @find(i32)

; CHECK: pass @volatile_store
define void @volatile_store(i32 %x) {
  %twice = shl i32 %x, 1
  store volatile i32 %twice, ptr addrspace(1) poison
  ret void
}

; CHECK-NEXT: pass @comment
define void @comment(i32 %x) {
  %not = xor i32 %x, -1
  call void asm sideeffect "; keeps $0", "v"(i32 %not)
  ret void
}

; CHECK-NEXT: pass @elsewhere
define i32 @elsewhere(i32 %key) {
  %found = call ptr addrspace(1) @find(i32 %key)
  %value = load i32, ptr addrspace(1) %found
  %bias = load i32, ptr addrspace(1) @bias
  %sum = add i32 %value, %bias
  ret i32 %sum
}

; CHECK-NEXT: pass @export
define amdgpu_ps void @export(float %x) {
  %half = fmul float %x, 0.5
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %half, float poison, float poison, float poison, i1 true, i1 true)
  ret void
}

; Its operand must be uniform, so lanes that differ in it prove nothing.
; CHECK-NEXT: pass @uniform_only
define i32 @uniform_only(i32 %x, i32 %lane) {
  %read = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 %lane)
  ret i32 %read
}

; CHECK-NEXT: undecided @dropped on gfx1030: it returns nothing and writes nothing that can be seen
; KEPT: pass @dropped
define void @dropped(i32 %x) {
  %unused = mul i32 %x, %x
  ret void
}

; CHECK-NEXT: undecided @undefined on gfx1030: line [[#@LINE+2]]: undefined behaviour
define i32 @undefined(i32 %x) {
  %rest = urem i32 %x, 0
  ret i32 %rest
}

; CHECK-NEXT: unsupported @assembly on gfx1030: line [[#@LINE+2]]: the reference cannot run inline assembly
define i32 @assembly(i32 %x) {
  %moved = call i32 asm "v_mov_b32 $0, $1", "=v,v"(i32 %x)
  ret i32 %moved
}
