; A divergent call runs in a loop, once for each callee. With GlobalISel, the register allocator copies or reloads a value after that
; loop but before EXEC is restored, when no lane is running. The expected values are the host's.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: in_u8 u8[804] = edges(128000006406209)
; BUFFER: in_u32 u32[786] = edges(128000006406212)
; BUFFER: out_u8 u8[480]
; BUFFER: out_u32 u32[2880]
; LAUNCH: kernel<<<1, 2>>>(in_u8, in_u32, out_u8, out_u32)
; EXPECT: out_u8[0..16] == [0, 7, 205, 205, 205, 205, 205, 205, 205, 205, 205, 205, 205, 205, 205, 205]

@kernel_3 = addrspace(1) constant [2 x ptr] [ptr @kernel_2, ptr null]
@kernel_6 = addrspace(1) constant [2 x ptr] [ptr @kernel_5, ptr @kernel_4]

define i32 @kernel_2(i32 %p0, i32 %p1) #0 {
b0:
  ret i32 0
}

define i3 @kernel_4(i3 %p0, i3 %p1, i3 %p2, i3 %p3, i3 %p4) #0 {
b0:
  ret i3 %p4
}

define i3 @kernel_5(i3 %p0, i3 %p1, i3 %p2, i3 %p3, i3 %p4) #0 {
b0:
  ret i3 0
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %in_u8, ptr addrspace(1) %in_u32, ptr addrspace(1) %out_u8, ptr addrspace(1) %out_u32) {
b0:
  %t5 = call i32 @llvm.amdgcn.workgroup.id.x()
  %t6 = call i32 @llvm.amdgcn.workitem.id.x()
  %t7 = mul i32 %t5, 80
  %t8 = add i32 %t7, %t6
  %t9 = getelementptr i32, ptr addrspace(1) %out_u32, i32 %t8
  %t14 = getelementptr i8, ptr addrspace(1) %out_u8, i32 %t8
  %t16 = getelementptr i32, ptr addrspace(1) %t9, i32 480
  %t17 = getelementptr i32, ptr addrspace(1) %t9, i32 960
  %t18 = getelementptr i32, ptr addrspace(1) %t9, i32 1440
  %t19 = getelementptr i32, ptr addrspace(1) %t9, i32 1920
  %t20 = getelementptr i32, ptr addrspace(1) %t9, i32 2400
  %t21 = getelementptr i32, ptr addrspace(1) %in_u32, i32 %t8
  %t22 = getelementptr i32, ptr addrspace(1) %t21, i32 13
  %t23 = load i32, ptr addrspace(1) %t22, align 4
  %t24 = getelementptr i32, ptr addrspace(1) %t21, i32 306
  %t25 = load i32, ptr addrspace(1) %in_u8, align 4
  %t26 = getelementptr i8, ptr addrspace(1) %in_u8, i32 %t5
  %t27 = getelementptr i8, ptr addrspace(1) %t26, i32 24
  %t28 = load i8, ptr addrspace(1) %t27, align 1
  %t29 = trunc i8 %t28 to i1
  %t30 = getelementptr i8, ptr addrspace(1) %in_u8, i32 %t8
  %t31 = getelementptr i8, ptr addrspace(1) %t30, i32 17
  %t32 = load i8, ptr addrspace(1) %in_u32, align 1
  %t34 = trunc i8 %t32 to i3
  %t35 = getelementptr i8, ptr addrspace(1) %t26, i32 22
  %t36 = load i8, ptr addrspace(1) %in_u8, align 1
  %t37 = trunc i8 %t36 to i3
  %t38 = getelementptr i8, ptr addrspace(1) %t26, i32 23
  %t39 = load i8, ptr addrspace(1) %t38, align 1
  %t40 = lshr i8 %t39, 1
  %t41 = trunc i8 %t40 to i3
  %t42 = getelementptr i8, ptr addrspace(1) %t30, i32 34
  %t43 = load i8, ptr addrspace(1) %t42, align 1
  %t44 = trunc i8 %t43 to i3
  %t45 = getelementptr i8, ptr addrspace(1) %t30, i32 324
  %t46 = load i8, ptr addrspace(1) %t45, align 1
  %t47 = trunc i8 %t46 to i3
  %t48 = getelementptr i8, ptr addrspace(1) %t30, i32 317
  %t49 = load i8, ptr addrspace(1) %t48, align 1
  %t50 = lshr i8 %t49, 7
  %t51 = trunc i8 %t50 to i1
  %t52 = getelementptr i32, ptr addrspace(1) %t21, i32 3
  %t53 = load i32, ptr addrspace(1) %t52, align 4
  %t54 = getelementptr i32, ptr addrspace(1) %t21, i32 5
  %t55 = load i32, ptr addrspace(1) %t54, align 4
  %t56 = getelementptr i32, ptr addrspace(1) %t21, i32 7
  %t57 = load i32, ptr addrspace(1) %t56, align 4
  %t58 = getelementptr i32, ptr addrspace(1) %t21, i32 9
  %t59 = load i32, ptr addrspace(1) %t58, align 4
  %t1 = zext i1 %t29 to i32
  %t2 = getelementptr [2 x ptr], ptr addrspace(1) @kernel_3, i32 0, i32 %t1
  %t3 = load ptr, ptr addrspace(1) %t2, align 8
  %t4 = tail call i32 %t3(i32 13, i32 %t6)
  %t10 = zext i1 %t51 to i32
  %t11 = getelementptr [2 x ptr], ptr addrspace(1) @kernel_6, i32 0, i32 %t10
  %t12 = load ptr, ptr addrspace(1) %t11, align 8
  %t13 = tail call i3 %t12(i3 %t34, i3 %t37, i3 %t41, i3 %t44, i3 %t47)
  %t15 = zext i3 %t13 to i8
  store i8 %t15, ptr addrspace(1) %t14, align 1
  store i32 %t53, ptr addrspace(1) %t16, align 4
  store i32 %t55, ptr addrspace(1) %t17, align 4
  store i32 %t57, ptr addrspace(1) %t18, align 4
  store i32 %t59, ptr addrspace(1) %t19, align 4
  store i32 %t23, ptr addrspace(1) %t20, align 4
  ret void
}

attributes #0 = { noinline }
