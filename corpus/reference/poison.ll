; By the LangRef, each flag makes one element poison. That element may hold anything, and the others are still judged.
;
; RUN: wavecheck cross %s --target reference | FileCheck %s
; CHECK:      out = [anything, 3, anything, 2, anything, 7, anything, 5, 9]
; CHECK-NEXT: bytes = [1, anything, 3, 4]
;
; BUFFER: out i32[9]
; BUFFER: bytes u8[4]
; LAUNCH: k<<<1, 1>>>(out, bytes, 2147483647)
; PRINT: out
; PRINT: bytes

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %bytes, i32 %most) {
  %first = insertelement <2 x i32> <i32 0, i32 2>, i32 %most, i32 0
  %sums = add nsw <2 x i32> %first, <i32 1, i32 1>
  %halves = lshr exact <2 x i32> <i32 5, i32 4>, <i32 1, i32 1>
  %unions = or disjoint <2 x i32> <i32 3, i32 3>, <i32 1, i32 4>
  %wide = zext nneg <2 x i8> <i8 -1, i8 5> to <2 x i32>
  %bad = extractelement <2 x i32> %sums, i32 0
  %unchosen = select i1 false, i32 %bad, i32 9
  %at2 = getelementptr i32, ptr addrspace(1) %out, i32 2
  %at4 = getelementptr i32, ptr addrspace(1) %out, i32 4
  %at6 = getelementptr i32, ptr addrspace(1) %out, i32 6
  %at8 = getelementptr i32, ptr addrspace(1) %out, i32 8
  store <2 x i32> %sums, ptr addrspace(1) %out, align 4
  store <2 x i32> %halves, ptr addrspace(1) %at2, align 4
  store <2 x i32> %unions, ptr addrspace(1) %at4, align 4
  store <2 x i32> %wide, ptr addrspace(1) %at6, align 4
  store i32 %unchosen, ptr addrspace(1) %at8

  %slot = alloca i32, addrspace(5)
  store <4 x i8> <i8 1, i8 poison, i8 3, i8 4>, ptr addrspace(5) %slot
  call void @llvm.memcpy.p1.p5.i32(ptr addrspace(1) %bytes, ptr addrspace(5) %slot, i32 4, i1 false)
  ret void
}
