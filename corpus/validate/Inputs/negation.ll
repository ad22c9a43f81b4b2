; RUN: llc -mtriple=amdgcn -mcpu=gfx906 < %s | FileCheck %s
define half @negate(half %x) {
  %negated = call half @llvm.fma.f16(half %x, half -1.0, half 0.0)
  %result = fmul half %negated, 3.0
  ret half %result
}
