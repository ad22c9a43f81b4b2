; Every wave loads the values, and only the first uses them. In the copy, the others use them too.
;
; RUN: wavecheck cross %s --check races --opt O0,O2
; RUN: sed 's/icmp ult i32 %%id, 8/icmp ult i32 %%id, 999/' %s > %t.ll
; RUN: not wavecheck cross %t.ll --check races | FileCheck %s
; CHECK: data-race:
;
; BUFFER: values u32[8] = iota
; LAUNCH: bump<<<1, 192>>>(values)
; EXPECT: values == [1, 2, 3, 4, 5, 6, 7, 8]

define amdgpu_kernel void @bump(ptr addrspace(1) %values) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %index = urem i32 %id, 8
  %at = getelementptr i32, ptr addrspace(1) %values, i32 %index
  %old = load volatile i32, ptr addrspace(1) %at
  %new = add i32 %old, 1
  %owns = icmp ult i32 %id, 8
  br i1 %owns, label %store, label %end
store:
  store i32 %new, ptr addrspace(1) %at
  br label %end
end:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
