; A SPIR-V function table whose entries are imports, which a second module defines.
;
; RUN: wavecheck compile %s --target spirv64 -o %t.table
; RUN: wavecheck compile %S/Inputs/linked_functions.ll --target spirv64 -o %t.functions
; RUN: wavecheck run %t.table %t.functions --plan %s
; RUN: not wavecheck run %t.table --plan %s 2>&1 | FileCheck %s
; CHECK: {{halve|negate}}
;
; BUFFER: values i32[4] = [10, 10, -8, -8]
; LAUNCH: alternate<<<1, 4>>>(values)
; EXPECT: values == [5, -10, -4, 8]

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @halve(i32)
declare i32 @negate(i32)

@functions = addrspace(1) constant [2 x ptr] [ptr @halve, ptr @negate]

define amdgpu_kernel void @alternate(ptr addrspace(1) %values) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %parity = and i32 %id, 1
  %slot = getelementptr [2 x ptr], ptr addrspace(1) @functions, i32 0, i32 %parity
  %function = load ptr, ptr addrspace(1) %slot
  %at = getelementptr i32, ptr addrspace(1) %values, i32 %id
  %old = load i32, ptr addrspace(1) %at
  %new = call i32 %function(i32 %old)
  store i32 %new, ptr addrspace(1) %at
  ret void
}
