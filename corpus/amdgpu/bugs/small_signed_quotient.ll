; LLVM 22 sign-extends the quotient of two 23-bit numbers from 23 bits. The least number over -1 needs 24.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data i32[2] = [-2147483648, -1]
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data[0] == 4194304

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %both = load <2 x i32>, ptr addrspace(1) %at
  %small = ashr <2 x i32> %both, <i32 9, i32 9>
  %dividend = extractelement <2 x i32> %small, i32 0
  %divisor = extractelement <2 x i32> %small, i32 1
  %result = sdiv i32 %dividend, %divisor
  store i32 %result, ptr addrspace(1) %at
  ret void
}
