; Where subnormals are flushed, an operation may still hand one on as it is. So may the next, though it cannot tell if the first has.
;
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx1100 | FileCheck %s
; CHECK: pass:
;
; BUFFER: data f32[3] = [bits(1), 2.0, 3.0]
; LAUNCH: kernel<<<1, 1>>>(data)

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %all = load <3 x float>, ptr addrspace(1) %data, align 4
  %x = extractelement <3 x float> %all, i32 0
  %y = extractelement <3 x float> %all, i32 1
  %z = extractelement <3 x float> %all, i32 2
  %once = frem float %x, %y
  %twice = frem float %once, %z
  store float %twice, ptr addrspace(1) %data
  ret void
}
