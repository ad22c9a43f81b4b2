; llvm.maximum gives NaN if an operand is one. LLVM 22 selects the fmax of OpenCL.std, which gives the other operand.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in f32[1] = nan
; BUFFER: out f32[1]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == nan

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load float, ptr addrspace(1) %in
  %greater = call float @llvm.maximum.f32(float %x, float 1.0)
  store float %greater, ptr addrspace(1) %out
  ret void
}
