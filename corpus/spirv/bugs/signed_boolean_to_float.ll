; A true i1 is -1 when it is read as signed. LLVM 22 selects between 1 and 0, and converts that.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in i32[1] = 3
; BUFFER: out f32[1]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == -1

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %x = load i32, ptr addrspace(1) %in
  %positive = icmp sgt i32 %x, 0
  %real = sitofp i1 %positive to float
  store float %real, ptr addrspace(1) %out
  ret void
}
