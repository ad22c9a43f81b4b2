; LLVM folds AMDGPU's `frexp` of a subnormal as it is, though the mode flushes inputs. That is no finding.
;
; REQUIRES: llvm-22+
; RUN: wavecheck validate %s --target gfx906 --passes instcombine | FileCheck %s
; CHECK: 1 pass, 0 findings

define i32 @exponent() "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %result = call i32 @llvm.amdgcn.frexp.exp.i32.f32(float 0x36A0000000000000)
  ret i32 %result
}
