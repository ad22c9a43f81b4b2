; On SPIR-V, `races` holds an atomic to its order and its scope.
;
; REQUIRES: llvm-22
; DEFINE: %{run} = wavecheck cross %t.ll --target spirv64 --check races
; RUN: cp %s %t.ll && %{run}
; RUN: sed 's/release$/monotonic/' %s > %t.ll && not %{run} | FileCheck %s
; RUN: sed 's/acquire$/monotonic/' %s > %t.ll && not %{run} | FileCheck %s
; RUN: sed 's/ release$/ syncscope("workgroup") release/' %s > %t.ll && not %{run} | FileCheck %s
; RUN: sed 's/ acquire$/ syncscope("workgroup") acquire/' %s > %t.ll && not %{run} | FileCheck %s
; CHECK: data-race: {{.*}} of buffer `sum`, which another work-group
;
; BUFFER: turn u32[1] = 0
; BUFFER: sum u32[1] = 0
; LAUNCH: count<<<3, 1>>>(turn, sum)
; EXPECT: sum == 3

declare i32 @llvm.amdgcn.workgroup.id.x()

define amdgpu_kernel void @count(ptr addrspace(1) %turn, ptr addrspace(1) %sum) {
start:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  br label %spin
spin:
  %served = atomicrmw add ptr addrspace(1) %turn, i32 0 acquire
  %is_mine = icmp eq i32 %served, %group
  br i1 %is_mine, label %add, label %spin
add:
  %before = load i32, ptr addrspace(1) %sum
  %after = add i32 %before, 1
  store i32 %after, ptr addrspace(1) %sum
  %passed = atomicrmw add ptr addrspace(1) %turn, i32 1 release
  ret void
}
