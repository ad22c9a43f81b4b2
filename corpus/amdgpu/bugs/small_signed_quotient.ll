; Both operands fit in 23 bits, so LLVM 22 divides as floats and sign-extends the quotient from 23 bits with
; `v_bfe_i32`. The quotient of -2^22 and -1 needs 24.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data i32[1] = -2147483648
; LAUNCH: kernel<<<1, 1>>>(data, -1)
; EXPECT: data == 4194304

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %y) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %dividend = ashr i32 %x, 9
  %divisor = ashr i32 %y, 9
  %quotient = sdiv i32 %dividend, %divisor
  store i32 %quotient, ptr addrspace(1) %slot
  ret void
}
