; LLVM 22 turns `x ult 0 ? 0 : x` into `v_pk_max_f16 x, 0`. The select keeps -0, and the maximum gives +0.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f16[2] = -0.0
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == -0.0

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load <2 x half>, ptr addrspace(1) %at
  %below = fcmp ult <2 x half> %x, zeroinitializer
  %result = select <2 x i1> %below, <2 x half> zeroinitializer, <2 x half> %x
  store <2 x half> %result, ptr addrspace(1) %at
  ret void
}
