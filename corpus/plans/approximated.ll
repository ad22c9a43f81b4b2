; A mismatch names the approximated instructions that ran, and two levels that make one binary are not two opinions.
;
; RUN: not wavecheck cross %s --target gfx906 --opt O2,Os 2>&1 | FileCheck %s
; CHECK: warning: comparing identical binaries proves nothing, and these are the same: gfx906 O2 and gfx906 Os
; CHECK: note: these ran, and hardware only approximates them: v_rcp_f32
;
; BUFFER: out f32[1]
; LAUNCH: k<<<1, 1>>>(out, 3.0)
; EXPECT: out == 0.25

declare float @llvm.amdgcn.rcp.f32(float)

define amdgpu_kernel void @k(ptr addrspace(1) %out, float %x) {
  %y = call float @llvm.amdgcn.rcp.f32(float %x)
  store float %y, ptr addrspace(1) %out
  ret void
}
