; In a wave of 32, LLVM reads the upper half of this ballot from `exec_hi`, which is zero in a function as in a kernel.
;
; RUN: wavecheck validate %s --target gfx1100 | FileCheck %s
; CHECK: 2 pass, 0 findings, 0 undecided, 0 unsupported

declare i64 @llvm.amdgcn.ballot.i64(i1)

define i64 @function() {
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  ret i64 %lanes
}

define amdgpu_cs i64 @shader() {
  %lanes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  ret i64 %lanes
}
