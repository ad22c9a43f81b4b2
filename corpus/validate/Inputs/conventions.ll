; RUN: llc -mtriple=amdgpu9.00 < %s | FileCheck %s
; RUN: llc -global-isel -mtriple=amdgcn--amdpal -mcpu=gfx1100 < %s | FileCheck %s
; RUN: opt -S -passes=instcombine %s | llc -mtriple=amdgcn -mcpu=tahiti | FileCheck %s
; RUN: not llc -mtriple=amdgcn -mcpu=gfx900 -O9 < %s
; RUN: llc -mtriple=amdgcn -mcpu=gfx906 -stop-after=finalize-isel < %s | FileCheck %s

define { i64, half } @widen(i8 signext %small, <3 x i16> %three, half %h) {
  %wide = sext i8 %small to i64
  %last = extractelement <3 x i16> %three, i32 2
  %other = zext i16 %last to i64
  %sum = add i64 %wide, %other
  %first = insertvalue { i64, half } poison, i64 %sum, 0
  %both = insertvalue { i64, half } %first, half %h, 1
  ret { i64, half } %both
}

; Only the function's own constant reaches the second block.
define i32 @magic(i32 %x, ptr addrspace(1) %p) {
  %is = icmp eq i32 %x, 271828182
  br i1 %is, label %rare, label %end
rare:
  store i32 %x, ptr addrspace(1) %p
  br label %end
end:
  ret i32 %x
}

define amdgpu_ps float @pixel(i32 inreg %uniform, float %x) {
  %factor = uitofp i32 %uniform to float
  %product = fmul float %x, %factor
  ret float %product
}

define i32 @buffer(ptr addrspace(7) inreg %p, i32 %x) {
  %far = getelementptr i32, ptr addrspace(7) %p, i32 256
  %old = load i32, ptr addrspace(7) %far
  %sum = add i32 %old, %x
  ret i32 %sum
}

define amdgpu_kernel void @scale(ptr addrspace(1) %data, i16 %by) {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i16, ptr addrspace(1) %data, i32 %x
  %old = load i16, ptr addrspace(1) %at
  %new = mul i16 %old, %by
  store i16 %new, ptr addrspace(1) %at
  ret void
}
