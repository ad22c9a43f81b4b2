; What goes into `set.inactive` was computed by the lanes that run. Lane 31 is not one of them, so the permute may give anything.
;
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx1201 --llc-arg=-global-isel | FileCheck %s
; CHECK: pass:
;
; BUFFER: out u32[17]
; LAUNCH: kernel<<<1, 16>>>(out, 124)

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %address) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %taken = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 17)
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %taken, i32 0)
  %more = add i32 %all, 1
  %result = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %more)
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %result, ptr addrspace(1) %slot
  %last = getelementptr i32, ptr addrspace(1) %out, i32 16
  store i32 %address, ptr addrspace(1) %last
  ret void
}
