; One kernel as text, as bitcode, as assembly of both kinds, and as the objects that llc writes unaided.
;
; RUN: llvm-as %s -o kernel.bc && wavecheck cross kernel.bc --plan %s --target spirv64,gfx906,host
;
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100 -mattr=+wavefrontsize64 %s -o kernel.s
; RUN: wavecheck cross kernel.s --plan %s | FileCheck %s --check-prefix=ASSEMBLY
; ASSEMBLY: pass: 1 launch on gfx1100:wave64;
;
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx906 -filetype=obj %s -o - | wavecheck run - --plan %s
;
; RUN: wavecheck compile %s --target spirv64 -o - | spirv-dis -o kernel.spvasm
; RUN: wavecheck cross kernel.spvasm --plan %s
;
; RUN: wavecheck cross %s --target gfx906 --passes 'default<O2>' --llc-arg=-global-isel -v 2>&1 \
; RUN:   | FileCheck %s --check-prefix=COMMANDS
; COMMANDS:      opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx906 -S '-passes=default<O2>'
; COMMANDS-NEXT: llc {{.*}} -O2 {{.*}}-global-isel
; COMMANDS-NEXT: ld.lld -shared
; COMMANDS: pass: 1 launch on gfx906, gfx906 without default<O2>;
;
; BUFFER: values i16[4] = [1, -2, 300, -32768]
; LAUNCH: halve<<<1, 4>>>(values)
; EXPECT: values == [0, -1, 150, -16384]

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @halve(ptr addrspace(1) %values) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i16, ptr addrspace(1) %values, i32 %id
  %old = load i16, ptr addrspace(1) %at
  %new = sdiv i16 %old, 2
  store i16 %new, ptr addrspace(1) %at
  ret void
}
