; Undefined behaviour is the source's fault, and its line is named.
;
; DEFINE: %{run} = not wavecheck cross %s --target reference -e 'BUFFER: out u32[2]' -e
; RUN: %{run} 'LAUNCH: divides<<<1, 1>>>(out, 0)' 2>&1 | FileCheck %s --check-prefix=DIVIDES
; RUN: %{run} 'LAUNCH: branches<<<1, 1>>>(out, 32)' 2>&1 | FileCheck %s --check-prefix=BRANCHES
; RUN: %{run} 'LAUNCH: strays<<<1, 1>>>(out, 8)' 2>&1 | FileCheck %s --check-prefix=OUTSIDE
; RUN: %{run} 'LAUNCH: strays<<<1, 1>>>(out, 2)' 2>&1 | FileCheck %s --check-prefix=MISALIGNED

define amdgpu_kernel void @divides(ptr addrspace(1) %out, i32 %n) {
; DIVIDES: undefined.ll:[[@LINE+1]]: undefined behaviour: a division by zero
  %q = udiv i32 1, %n
  store i32 %q, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @branches(ptr addrspace(1) %out, i32 %n) {
  %bit = shl i32 1, %n
  %is = icmp eq i32 %bit, 0
; BRANCHES: undefined.ll:[[@LINE+1]]: undefined behaviour: {{.*}} is poison
  br i1 %is, label %yes, label %no
yes:
  ret void
no:
  ret void
}

define amdgpu_kernel void @strays(ptr addrspace(1) %out, i32 %n) {
  %at = getelementptr i8, ptr addrspace(1) %out, i32 %n
; OUTSIDE: undefined.ll:[[@LINE+2]]: undefined behaviour: an access to 4 bytes at offset 8 of `out`, which has 8
; MISALIGNED: undefined.ll:[[@LINE+1]]: undefined behaviour: {{.*}} alignment of 4
  store i32 1, ptr addrspace(1) %at, align 4
  ret void
}
