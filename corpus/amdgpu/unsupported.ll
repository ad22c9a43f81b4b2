; What cannot run is named by `inspect`, and stops only a launch that reaches it.
;
; RUN: wavecheck compile %s --target gfx906 -o %t
; RUN: wavecheck inspect %t | FileCheck %s --check-prefix=INSPECT
; INSPECT: ds_gws_barrier
; INSPECT: ds_gws_sema_v
; RUN: wavecheck run %t -e 'BUFFER: out u32[1]' -e 'LAUNCH: meet<<<1, 64>>>(out, 0)' -e 'EXPECT: out == 1'
; RUN: not wavecheck run %t -e 'BUFFER: out u32[1]' -e 'LAUNCH: meet<<<1, 64>>>(out, 1)' 2>&1 | FileCheck %s
; CHECK: unsupported: ds_gws_barrier
; CHECK: at 0x{{[0-9a-f]+}}

declare void @llvm.amdgcn.ds.gws.barrier(i32, i32)
declare void @llvm.amdgcn.ds.gws.sema.v(i32)

define amdgpu_kernel void @meet(ptr addrspace(1) %out, i32 %wanted) {
entry:
  %is.wanted = icmp ne i32 %wanted, 0
  br i1 %is.wanted, label %wait, label %end
wait:
  call void @llvm.amdgcn.ds.gws.barrier(i32 0, i32 0)
  call void @llvm.amdgcn.ds.gws.sema.v(i32 0)
  br label %end
end:
  store i32 1, ptr addrspace(1) %out
  ret void
}
