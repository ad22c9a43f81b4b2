; LLVM 22 divides 24-bit numbers as floats, and corrects only a quotient that is too small. Here the product with the
; reciprocal, which is a constant in the code, rounds up to 1.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u64[1] = 0xfffffe
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == 0xfffffe

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load i64, ptr addrspace(1) %at
  %small = and i64 %x, 16777215
  %result = urem i64 %small, 16777215
  store i64 %result, ptr addrspace(1) %at
  ret void
}
