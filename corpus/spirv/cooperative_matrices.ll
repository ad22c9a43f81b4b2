; Cooperative matrices. A is the first 4 columns of `a`, whose rows are 5 apart, and B is stored by columns. The values
; are NumPy's.
; REQUIRES: llvm-22+
; RUN: wavecheck compile %s --target spirv64 -o %t
; RUN: wavecheck run %t --plan %s --subgroup-size 8 --check all
;
; BUFFER: a i8[20] = [-128, 2, 3, 4, 99, 5, -6, 7, 8, 99, 127, 127, 127, 127, 99, 0, 1, 0, -1, 99]
; BUFFER: b u8[8] = [1, 2, 3, 4, 255, 0, 200, 1]
; BUFFER: sums i16[8] = 0
; BUFFER: x f16[16] = iota
; BUFFER: squares f32[16] = 0
; LAUNCH: integers<<<1, 8>>>(a, b, sums)
; LAUNCH: floats<<<1, 8>>>(x, squares)
; EXPECT: sums == [-92, -32029, 53, 2690, 1277, 32767, 5, 6]
; EXPECT: squares == [56.5, 152.5, 248.5, 344.5, 62.5, 174.5, 286.5, 398.5, 68.5, 196.5, 324.5, 452.5, 74.5, 218.5, 362.5, 506.5]
;
; RUN: not wavecheck run %t --subgroup-size 8 -e 'BUFFER: x f32[16]' -e 'LAUNCH: floats<<<1, 7>>>(x, x)' 2>&1 | FileCheck %s
; CHECK: unsupported: {{.*}} fewer than a subgroup's 8 work-items
target triple = "spirv64"

%A = type target("spirv.CooperativeMatrixKHR", i8, 3, 4, 4, 0)
%B = type target("spirv.CooperativeMatrixKHR", i8, 3, 4, 2, 1)
%C = type target("spirv.CooperativeMatrixKHR", i16, 3, 4, 2, 2)
%X = type target("spirv.CooperativeMatrixKHR", half, 3, 4, 4, 0)
%Y = type target("spirv.CooperativeMatrixKHR", half, 3, 4, 4, 1)
%Z = type target("spirv.CooperativeMatrixKHR", float, 3, 4, 4, 2)

define spir_kernel void @integers(ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %sums) {
  %left = call spir_func %A @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1cii(ptr addrspace(1) %a, i32 0, i32 5)
  %right = call spir_func %B @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1hii(ptr addrspace(1) %b, i32 1, i32 4)
  %sevens = call spir_func %C @_Z26__spirv_CompositeConstructs(i16 7)
  ; All but B are signed, and the sum saturates.
  %sum = call spir_func %C @_Z34__spirv_CooperativeMatrixMulAddKHRi(%A %left, %B %right, %C %sevens, i32 29)
  call spir_func void @_Z33__spirv_CooperativeMatrixStoreKHRPU3AS1sii(ptr addrspace(1) %sums, %C %sum, i32 0, i32 2)
  ret void
}

define spir_kernel void @floats(ptr addrspace(1) %x, ptr addrspace(1) %squares) {
  %left = call spir_func %X @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1Dhii(ptr addrspace(1) %x, i32 0, i32 4)
  %right = call spir_func %Y @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1Dhij(ptr addrspace(1) %x, i32 0, i32 4)
  %halves = call spir_func %Z @_Z26__spirv_CompositeConstructf(float 0.5)
  %sum = call spir_func %Z @_Z34__spirv_CooperativeMatrixMulAddKHRj(%X %left, %Y %right, %Z %halves, i32 0)
  call spir_func void @_Z33__spirv_CooperativeMatrixStoreKHRPU3AS1fii(ptr addrspace(1) %squares, %Z %sum, i32 1, i32 4)
  ret void
}

declare spir_func %A @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1cii(ptr addrspace(1), i32, i32)
declare spir_func %B @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1hii(ptr addrspace(1), i32, i32)
declare spir_func %X @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1Dhii(ptr addrspace(1), i32, i32)
declare spir_func %Y @_Z32__spirv_CooperativeMatrixLoadKHRPU3AS1Dhij(ptr addrspace(1), i32, i32)
declare spir_func %C @_Z26__spirv_CompositeConstructs(i16)
declare spir_func %Z @_Z26__spirv_CompositeConstructf(float)
declare spir_func %C @_Z34__spirv_CooperativeMatrixMulAddKHRi(%A, %B, %C, i32)
declare spir_func %Z @_Z34__spirv_CooperativeMatrixMulAddKHRj(%X, %Y, %Z, i32)
declare spir_func void @_Z33__spirv_CooperativeMatrixStoreKHRPU3AS1sii(ptr addrspace(1), %C, i32, i32)
declare spir_func void @_Z33__spirv_CooperativeMatrixStoreKHRPU3AS1fii(ptr addrspace(1), %Z, i32, i32)
