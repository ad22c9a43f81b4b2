; What only shaders do gets a verdict, and raises no alarm.
;
; REQUIRES: llvm-22
; RUN: wavecheck validate %s --target gfx906,gfx1030,gfx1201 | FileCheck %s
; CHECK: 12 pass, 0 findings

target triple = "amdgcn--amdpal"

; The first input has no register, since nothing is left that uses it.
define amdgpu_ps i32 @dead_input(i32 %dead, i32 %live) {
  %zero = sub i32 %dead, %dead
  ret i32 %live
}

define amdgpu_ps <4 x float> @load_by_format(ptr addrspace(8) inreg %buffer) {
  %texel = call <4 x float> @llvm.amdgcn.struct.ptr.buffer.load.format.v4f32(ptr addrspace(8) %buffer, i32 1, i32 0, i32 0, i32 0)
  ret <4 x float> %texel
}

define amdgpu_ps void @store_by_format(ptr addrspace(8) inreg %buffer, <2 x float> inreg %texel) {
  call void @llvm.amdgcn.raw.ptr.buffer.store.format.v2f32(<2 x float> %texel, ptr addrspace(8) %buffer, i32 8, i32 0, i32 0)
  ret void
}

define amdgpu_ps float @vote(i32 %x) {
  %is_small = icmp ult i32 %x, 9
  %any = call i1 @llvm.amdgcn.wqm.vote(i1 %is_small)
  %result = select i1 %any, float 1.0, float 0.0
  ret float %result
}
