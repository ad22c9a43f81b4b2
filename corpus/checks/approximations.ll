; 1/3 rounds up, so three times it is 1. Hardware may round it down, and then the quotient 3/3 truncates to 0.
;
; RUN: not wavecheck cross %s --target gfx906,gfx1100 --check approximations | FileCheck %s
; CHECK: approximation: `quotients[2]` depends on the last bit of v_rcp_
;
; The compiler's own division corrects for that.
; RUN: sed 's/store i32 %%guess/store i32 %%exact/' %s > %t.ll
; RUN: wavecheck cross %t.ll --target gfx906,gfx1100 --check approximations
;
; BUFFER: quotients u32[4] = [1, 2, 3, 4]
; LAUNCH: divide<<<1, 4>>>(quotients, 3)
; EXPECT: quotients == [3, 1, 1, 0]

define amdgpu_kernel void @divide(ptr addrspace(1) %quotients, i32 %dividend) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %quotients, i32 %id
  %divisor = load i32, ptr addrspace(1) %at
  %x = uitofp i32 %dividend to float
  %y = uitofp i32 %divisor to float
  %inverse = call float @llvm.amdgcn.rcp.f32(float %y)
  %ratio = fmul float %x, %inverse
  %guess = fptoui float %ratio to i32
  %exact = udiv i32 %dividend, %divisor
  store i32 %guess, ptr addrspace(1) %at
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare float @llvm.amdgcn.rcp.f32(float)
