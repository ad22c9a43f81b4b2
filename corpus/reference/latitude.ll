; (1 + 2^-12)^2 - 1 is 2^-11 if the product is rounded, and 2^-11 + 2^-24 if it is not. `fmuladd` allows both, and
; nothing between them. `reassoc` allows anything, which costs only its own element.
;
; DEFINE: %{run} = wavecheck cross %s --target reference -e 'BUFFER: out f32[3]' -e 'LAUNCH: k<<<1, 1>>>(out, 0x1.001p0)' -e
; RUN: %{run} 'EXPECT: out == [0x1p-11, 0.0, 7.0]'
; RUN: %{run} 'EXPECT: out == [0x1.0008p-11, -0.0, 8.0]'
; RUN: not %{run} 'EXPECT: out == [0x1.0004p-11, 1e-45, 8.0]' | FileCheck %s
; CHECK: 2 of 3 elements differ

define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) {
  %fused = call float @llvm.fmuladd.f32(float %x, float %x, float -1.0)
  %zero = fsub nsz float %x, %x
  %sum = fadd reassoc float %x, 1.0e8
  %any = fsub reassoc float %sum, 1.0e8
  %at1 = getelementptr float, ptr addrspace(1) %out, i32 1
  %at2 = getelementptr float, ptr addrspace(1) %out, i32 2
  store float %fused, ptr addrspace(1) %out
  store float %zero, ptr addrspace(1) %at1
  store float %any, ptr addrspace(1) %at2
  ret void
}
