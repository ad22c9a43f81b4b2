; From seed 66, with LLVM 22, where out_u8[0] is 25, and 1 on the host
; RUN: wavecheck cross %s --target host --target gfx906 --opt O2
;
; BUFFER: in_u8 u8[484] = edges(4225)
; BUFFER: out_u8 u8[480]
; LAUNCH: kernel<<<6, 80>>>(in_u8, out_u8)

define amdgpu_kernel void @kernel(ptr addrspace(1) %in_u8, ptr addrspace(1) %out_u8) {
b0:
  %t4 = call i32 @llvm.amdgcn.workgroup.id.x()
  %t5 = call i32 @llvm.amdgcn.workitem.id.x()
  %t6 = mul i32 %t4, 80
  %t7 = add i32 %t6, %t5
  %t8 = getelementptr i8, ptr addrspace(1) %out_u8, i32 %t7
  %t9 = getelementptr i8, ptr addrspace(1) %in_u8, i32 %t7
  %t10 = getelementptr i8, ptr addrspace(1) %t9, i32 4
  %t11 = load i8, ptr addrspace(1) %t10, align 1
  %t1 = icmp ne i8 %t11, 0
  %t2 = call i8 @llvm.ctlz.i8(i8 %t11, i1 false)
  %t3 = select i1 %t1, i8 %t2, i8 -1
  store i8 %t3, ptr addrspace(1) %t8, align 1
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare i8 @llvm.ctlz.i8(i8, i1)
