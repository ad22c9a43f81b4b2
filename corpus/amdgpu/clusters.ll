; The two work-groups of each cluster swap values at its barrier. Run one after another, the first would read too soon.
;
; REQUIRES: llvm-22+
; DEFINE: %{run} = wavecheck run %t -e 'BUFFER: slots u32[4] = 0' -e 'BUFFER: out u32[4] = 0' -e
; RUN: wavecheck compile %s --target gfx1250 -o %t
; RUN: %{run} 'LAUNCH: swap<<<4, 64>>>(slots, out)' -e 'EXPECT: out == [11, 10, 13, 12]'
;
; RUN: not %{run} 'LAUNCH: swap<<<4, 64>>>(slots, out)' --check races 2>&1 | FileCheck %s
; CHECK: unsupported: {{.*}}cluster
;
; The launch says how large a cluster is, if the code object does not. The two must not disagree.
; RUN: sed 's/ "amdgpu-cluster-dims"="2,1,1"//' %s > %t.ll
; RUN: not %{run} 'LAUNCH: swap<<<4, 64>>>(slots, out) cluster 4' 2>&1 | FileCheck %s --check-prefix OTHER
; OTHER: clusters of [4, 1, 1] work-groups, for a kernel that was compiled for [2, 1, 1]
; RUN: wavecheck compile %t.ll --target gfx1250 -o %t
; RUN: %{run} 'LAUNCH: swap<<<4, 64>>>(slots, out) cluster 4' -e 'EXPECT: out == [11, 10, 13, 12]'
; RUN: not %{run} 'LAUNCH: swap<<<4, 64>>>(slots, out) cluster 3' 2>&1 | FileCheck %s --check-prefix RAGGED
; RAGGED: the grid must be a whole number of clusters

define amdgpu_kernel void @swap(ptr addrspace(1) %slots, ptr addrspace(1) %out) "amdgpu-cluster-dims"="2,1,1" {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %value = add i32 %group, 10
  %own = getelementptr i32, ptr addrspace(1) %slots, i32 %group
  store i32 %value, ptr addrspace(1) %own
  fence syncscope("cluster") release
  call void @llvm.amdgcn.s.cluster.barrier()
  fence syncscope("cluster") acquire
  %partner = xor i32 %group, 1
  %other = getelementptr i32, ptr addrspace(1) %slots, i32 %partner
  %taken = load volatile i32, ptr addrspace(1) %other
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %group
  store i32 %taken, ptr addrspace(1) %at
  ret void
}
