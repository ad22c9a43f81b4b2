; LLVM 22 selects `v_ffbh_u32` for a count of the leading zeros of a byte that gives -1 for zero, and does not take
; off the 24 bits that the byte lacks.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u8[1] = 0x10
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == 3

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load i8, ptr addrspace(1) %at
  %count = call i8 @llvm.ctlz.i8(i8 %x, i1 false)
  %any = icmp ne i8 %x, 0
  %result = select i1 %any, i8 %count, i8 -1
  store i8 %result, ptr addrspace(1) %at
  ret void
}
