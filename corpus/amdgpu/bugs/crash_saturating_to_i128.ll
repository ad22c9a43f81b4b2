; LLVM 22 expands the conversion to a library call, which AMDGPU does not have, and stops with "unsupported library call
; operation".
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: out u64[2]
; LAUNCH: kernel<<<1, 1>>>(out, 5.5f64)
; EXPECT: out == [5, 0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, double %x) {
  %whole = call i128 @llvm.fptoui.sat.i128.f64(double %x)
  store i128 %whole, ptr addrspace(1) %out, align 8
  ret void
}
