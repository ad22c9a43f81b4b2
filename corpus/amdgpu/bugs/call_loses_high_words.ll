; In the loop that LLVM 22 builds round the second call, only the low word of each 64-bit argument is copied to its
; register. The kernel is as `wavecheck fuzz` reduced it.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target host,gfx906
;
; BUFFER: in_u8 u8[783] = edges(78465)
; BUFFER: in_u32 u32[485] = edges(78468)
; BUFFER: in_u64 u64[819] = edges(78472)
; BUFFER: out_u64 u64[480]
; LAUNCH: kernel<<<6, 80>>>(in_u8, in_u32, in_u64, out_u64)

define i32 @kernel_1(i32 %p0, i32 %p1) noinline {
b0:
  ret i32 %p0
}

define internal i32 @kernel_2(i32 %p0, i32 %p1) noinline {
b0:
  ret i32 %p1
}

define i64 @kernel_3(i64 %p0, i64 %p1) noinline {
b0:
  ret i64 %p1
}

define internal i64 @kernel_4(i64 %p0, i64 %p1) noinline {
b0:
  ret i64 %p0
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %in_u8, ptr addrspace(1) %in_u32, ptr addrspace(1) %in_u64, ptr addrspace(1) %out_u64) {
b0:
  %t5 = call i32 @llvm.amdgcn.workgroup.id.x()
  %t6 = call i32 @llvm.amdgcn.workitem.id.x()
  %t7 = mul i32 %t5, 80
  %t8 = add i32 %t7, %t6
  %t9 = getelementptr i64, ptr addrspace(1) %out_u64, i32 %t8
  %t10 = getelementptr i32, ptr addrspace(1) %in_u32, i32 %t8
  %t11 = getelementptr i32, ptr addrspace(1) %t10, i32 3
  %t12 = load i32, ptr addrspace(1) %t11, align 4
  %t13 = getelementptr i32, ptr addrspace(1) %t10, i32 5
  %t14 = load i32, ptr addrspace(1) %t13, align 4
  %t15 = getelementptr i8, ptr addrspace(1) %in_u8, i32 %t8
  %t16 = getelementptr i8, ptr addrspace(1) %t15, i32 303
  %t17 = load i8, ptr addrspace(1) %t16, align 1
  %t18 = lshr i8 %t17, 7
  %t19 = trunc i8 %t18 to i1
  %t20 = getelementptr i64, ptr addrspace(1) %in_u64, i32 %t8
  %t21 = getelementptr i64, ptr addrspace(1) %t20, i32 14
  %t22 = load i64, ptr addrspace(1) %t21, align 8
  %t23 = getelementptr i64, ptr addrspace(1) %t20, i32 339
  %t24 = load i64, ptr addrspace(1) %t23, align 8
  %t25 = getelementptr i8, ptr addrspace(1) %t15, i32 8
  %t26 = load i8, ptr addrspace(1) %t25, align 1
  %t27 = trunc i8 %t26 to i1
  %t1 = select i1 %t19, ptr @kernel_1, ptr @kernel_2
  %t2 = tail call i32 %t1(i32 %t12, i32 %t14)
  %t3 = select i1 %t27, ptr @kernel_3, ptr @kernel_4
  %t4 = tail call i64 %t3(i64 %t22, i64 %t24)
  store i64 %t4, ptr addrspace(1) %t9, align 8
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
