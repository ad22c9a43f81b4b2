; `ninf` on a call is a promise about its result, whatever it calls. LLVM drops the comparison, and is right to.
;
; REQUIRES: llvm-22
; RUN: wavecheck cross %s --target reference,gfx906
;
; BUFFER: x f32[2] = [inf, 1]
; BUFFER: finite u32[2] = 0
; LAUNCH: kernel<<<2, 1>>>(x, finite)

define amdgpu_kernel void @kernel(ptr addrspace(1) %x, ptr addrspace(1) %finite) {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %from = getelementptr float, ptr addrspace(1) %x, i32 %group
  %to = getelementptr i32, ptr addrspace(1) %finite, i32 %group
  %own = load float, ptr addrspace(1) %from
  %first = call nnan ninf float @llvm.amdgcn.readfirstlane.f32(float %own)
  %is_finite = fcmp olt float %first, 0x7FF0000000000000
  %word = zext i1 %is_finite to i32
  store i32 %word, ptr addrspace(1) %to
  ret void
}
