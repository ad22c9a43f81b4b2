; The dividend is a byte, sign-extended to 16 bits and then zero-extended. LLVM 22 folds both steps into an SDWA
; `sext`, which extends it to 32.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u16[1] = 0xff00
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == 1

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load i16, ptr addrspace(1) %at
  %dividend = ashr i16 %x, 8
  %result = udiv i16 %dividend, %x
  store i16 %result, ptr addrspace(1) %at
  ret void
}
