; The firmware puts the first arguments in SGPRs, and skips the code that would load them.
;
; REQUIRES: llvm-20+
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942 < %s | FileCheck %s
; CHECK: .amdhsa_user_sgpr_kernarg_preload_length {{[1-9]}}
; RUN: wavecheck cross %s --target gfx90a,gfx942,gfx950
;
; BUFFER: out u64[1]
; LAUNCH: sum<<<1, 1>>>(out, 1u8, 20u16, 300u64, 4000u32)
; EXPECT: out == 4321

define amdgpu_kernel void @sum(ptr addrspace(1) inreg %out, i8 inreg %a, i16 inreg %b, i64 inreg %c, i32 %d) #0 {
  %a.wide = zext i8 %a to i64
  %b.wide = zext i16 %b to i64
  %d.wide = zext i32 %d to i64
  %ab = add i64 %a.wide, %b.wide
  %cd = add i64 %c, %d.wide
  %all = add i64 %ab, %cd
  store i64 %all, ptr addrspace(1) %out
  ret void
}

attributes #0 = { "amdgpu-no-dispatch-ptr" "amdgpu-no-queue-ptr" "amdgpu-no-dispatch-id" }
