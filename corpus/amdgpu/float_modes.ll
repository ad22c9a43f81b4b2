; The descriptor's denormal mode, and a rounding mode that changes at run time and outlives the function that set it.
;
; REQUIRES: llvm-19+
; RUN: wavecheck cross %s --target gfx906,gfx1030,gfx1201 --opt O0,O2
;
; BUFFER: out f32[1]
; LAUNCH: keeps<<<1, 1>>>(out, bits(0x00800000)_f32, 0.5)
; EXPECT: out == bits(0x00400000)
; LAUNCH: flushes<<<1, 1>>>(out, bits(0x00800000)_f32, 0.5)
; EXPECT: out == 0.0
;
; The modes are numbered as FLT_ROUNDS has them: toward zero, nearest, up and down.
; LAUNCH: rounds<<<1, 1>>>(out, 1.0, -1e-10, 0)
; EXPECT: out == bits(0x3f7fffff)
; LAUNCH: rounds<<<1, 1>>>(out, 1.0, -1e-10, 1)
; EXPECT: out == 1.0
; LAUNCH: rounds<<<1, 1>>>(out, 1.0, 1e-10, 2)
; EXPECT: out == bits(0x3f800001)
; LAUNCH: rounds<<<1, 1>>>(out, -1.0, -1e-10, 3)
; EXPECT: out == bits(0xbf800001)

define amdgpu_kernel void @keeps(ptr addrspace(1) %out, float %a, float %b) {
  %product = fmul float %a, %b
  store float %product, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @flushes(ptr addrspace(1) %out, float %a, float %b) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %product = fmul float %a, %b
  store float %product, ptr addrspace(1) %out
  ret void
}

define void @choose(i32 %mode) noinline strictfp {
  call void @llvm.set.rounding(i32 %mode) strictfp
  ret void
}

define amdgpu_kernel void @rounds(ptr addrspace(1) %out, float %a, float %b, i32 %mode) strictfp {
  call void @choose(i32 %mode) strictfp
  %sum = call float @llvm.experimental.constrained.fadd.f32(float %a, float %b, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store float %sum, ptr addrspace(1) %out
  ret void
}
