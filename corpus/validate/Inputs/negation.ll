; RUN: llc -mtriple=amdgcn -mcpu=gfx906 < %s | FileCheck %s
define float @negate(float %x) {
  %r = call float @llvm.fma.f32(float %x, float -1.0, float 0.0)
  ret float %r
}
