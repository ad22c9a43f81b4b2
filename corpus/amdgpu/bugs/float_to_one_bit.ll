; fptoui rounds towards zero, so 1.5 gives 1, which fits in an i1. LLVM 22 selects `v_cmp_eq_f32 1.0, x`.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f32[3] = [0.5, 1.0, 1.5]
; BUFFER: out u8[3]
; LAUNCH: kernel<<<1, 3>>>(data, out)
; EXPECT: out == [0, 1, 1]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %x = load float, ptr addrspace(1) %slot
  %bit = fptoui float %x to i1
  %byte = zext i1 %bit to i8
  %to = getelementptr i8, ptr addrspace(1) %out, i32 %lane
  store i8 %byte, ptr addrspace(1) %to
  ret void
}
