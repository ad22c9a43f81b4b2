; On gfx1100, a vector instruction must wait before it reads what a transcendental has just written. LLVM 22 sees to that
; within a function, and not when the reader starts a callee.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100 --check hazards
;
; BUFFER: data f32[1] = 4.0
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == [0.75] within 2 ulp

define hidden float @triple(float %x) noinline {
  %product = fmul float %x, 3.0
  ret float %product
}

define hidden float @three_over(float %x) noinline {
  %reciprocal = call float @llvm.amdgcn.rcp.f32(float %x)
  %result = notail call float @triple(float %reciprocal)
  ret float %result
}

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %x = load float, ptr addrspace(1) %data
  %result = call float @three_over(float %x)
  store float %result, ptr addrspace(1) %data
  ret void
}
