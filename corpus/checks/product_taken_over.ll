; The second product adds to the first in place, and is the shorter. Its own wait states are all that a reader needs.
;
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx942 --check hazards | FileCheck %s
; CHECK: pass:
;
; BUFFER: out f32[256]
; LAUNCH: kernel<<<1, 64>>>(out, 2.0)
; EXPECT: out == 32.0

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, float %x) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %lane
  %both = call <4 x float> asm "s_nop 7\0Av_mfma_f32_16x16x4_f32 $0, $1, $1, 0\0Av_mfma_f32_16x16x16_f16 $0, $2, $2, $0\0As_nop 6\0Av_mov_b32 v20, v8", "=&{v[8:11]},v,v,~{v20}"(float %x, <4 x half> splat (half 1.0))
  store <4 x float> %both, ptr addrspace(1) %slot
  ret void
}
