; For a count of 0, the helper that LLVM 22 writes for llvm.fshr shifts by the whole width, which SPIR-V leaves undefined.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: in u32[1] = 0
; BUFFER: out u32[1]
; LAUNCH: kernel<<<1, 1>>>(in, out)
; EXPECT: out == 16

define amdgpu_kernel void @kernel(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %count = load i32, ptr addrspace(1) %in
  %low = call i32 @llvm.fshr.i32(i32 1, i32 16, i32 %count)
  store i32 %low, ptr addrspace(1) %out
  ret void
}
