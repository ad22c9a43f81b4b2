; frem by zero is NaN. LLVM 22 selects OpFRem, for which it is undefined, and not the fmod of OpenCL.std.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in f32[1] = 0
; BUFFER: out f32[1]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == nan

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %zero = load float, ptr addrspace(1) %in
  %rest = frem float 1.0, %zero
  store float %rest, ptr addrspace(1) %out
  ret void
}
