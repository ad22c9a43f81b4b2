; With 16-bit registers, GlobalISel folds the `fneg` into `v_and_b16` as a source modifier, which that integer instruction
; does not have. The assembly loses the negation. An object has a reserved bit set, which wavecheck does not run.
;
; XFAIL: llvm-22
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -global-isel %s -o %t.s
; RUN: wavecheck cross %t.s --plan %s
;
; BUFFER: data f16[2] = [2.0, -3.0]
; LAUNCH: kernel<<<1, 2>>>(data)
; EXPECT: data == [-1.0, 1.0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr half, ptr addrspace(1) %data, i32 %lane
  %x = load half, ptr addrspace(1) %slot
  %opposite = fneg half %x
  %result = call half @llvm.copysign.f16(half 1.0, half %opposite)
  store half %result, ptr addrspace(1) %slot
  ret void
}
