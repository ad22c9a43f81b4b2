; A load overwrites the address of one that is more than five before it, in a clause that XNACK may replay.
;
; REQUIRES: llvm-22+
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx942 --check hazards
;
; BUFFER: in_u8 u8[483] = edges(257)
; BUFFER: in_u16 u16[491] = edges(258)
; BUFFER: in_u32 u32[485] = edges(260)
; BUFFER: in_u64 u64[497] = edges(264)
; BUFFER: in_f16 f16[494] = edges(274)
; BUFFER: out_u16 u16[1920]
; BUFFER: out_u32 u32[1440]
; BUFFER: out_u64 u64[960]
; LAUNCH: kernel<<<6, 80>>>(in_u8, in_u16, in_u32, in_u64, in_f16, out_u16, out_u32, out_u64)

define amdgpu_kernel void @kernel(ptr addrspace(1) %in_u8, ptr addrspace(1) %in_u16, ptr addrspace(1) %in_u32, ptr addrspace(1) %in_u64, ptr addrspace(1) %in_f16, ptr addrspace(1) %out_u16, ptr addrspace(1) %out_u32, ptr addrspace(1) %out_u64) {
b0:
  %t1 = call i32 @llvm.amdgcn.workgroup.id.x()
  %t2 = call i32 @llvm.amdgcn.workitem.id.x()
  %t3 = mul i32 %t1, 80
  %t4 = add i32 %t3, %t2
  %t5 = getelementptr i32, ptr addrspace(1) %out_u32, i32 %t4
  %t10 = getelementptr i32, ptr addrspace(1) %t5, i32 480
  %t12 = getelementptr i64, ptr addrspace(1) %out_u64, i32 %t4
  %t14 = getelementptr i16, ptr addrspace(1) %out_u16, i32 %t4
  %t19 = getelementptr i16, ptr addrspace(1) %t14, i32 480
  %t20 = getelementptr i16, ptr addrspace(1) %t14, i32 960
  %t21 = getelementptr i32, ptr addrspace(1) %t5, i32 960
  %t25 = getelementptr i16, ptr addrspace(1) %t14, i32 1440
  %t29 = getelementptr i64, ptr addrspace(1) %t12, i32 480
  %t30 = getelementptr i32, ptr addrspace(1) %in_u32, i32 %t4
  %t31 = load i32, ptr addrspace(1) %t30, align 4
  %t32 = getelementptr i64, ptr addrspace(1) %in_u64, i32 %t4
  %t33 = getelementptr i64, ptr addrspace(1) %t32, i32 1
  %t34 = load i64, ptr addrspace(1) %t33, align 8
  %t35 = getelementptr i8, ptr addrspace(1) %in_u8, i32 %t4
  %t36 = getelementptr i8, ptr addrspace(1) %t35, i32 2
  %t37 = load i8, ptr addrspace(1) %t36, align 1
  %t38 = trunc i8 %t37 to i1
  %t39 = getelementptr i8, ptr addrspace(1) %t35, i32 3
  %t40 = load i8, ptr addrspace(1) %t39, align 1
  %t41 = lshr i8 %t40, 7
  %t42 = trunc i8 %t41 to i1
  %t43 = getelementptr i32, ptr addrspace(1) %t30, i32 4
  %t44 = load i32, ptr addrspace(1) %t43, align 4
  %t45 = getelementptr i32, ptr addrspace(1) %t30, i32 5
  %t46 = load i32, ptr addrspace(1) %t45, align 4
  %t47 = getelementptr i64, ptr addrspace(1) %t32, i32 6
  %t48 = load i64, ptr addrspace(1) %t47, align 8
  %t49 = trunc i64 %t48 to i40
  %t50 = getelementptr i64, ptr addrspace(1) %t32, i32 7
  %t51 = load i64, ptr addrspace(1) %t50, align 8
  %t52 = lshr i64 %t51, 24
  %t53 = trunc i64 %t52 to i40
  %t54 = getelementptr i16, ptr addrspace(1) %in_u16, i32 %t4
  %t55 = getelementptr i16, ptr addrspace(1) %t54, i32 11
  %t56 = load i16, ptr addrspace(1) %t55, align 2
  %t57 = getelementptr half, ptr addrspace(1) %in_f16, i32 %t4
  %t58 = getelementptr half, ptr addrspace(1) %t57, i32 12
  %t59 = load half, ptr addrspace(1) %t58, align 2
  %t60 = getelementptr half, ptr addrspace(1) %t57, i32 13
  %t61 = load half, ptr addrspace(1) %t60, align 2
  %t62 = getelementptr half, ptr addrspace(1) %t57, i32 14
  %t63 = load half, ptr addrspace(1) %t62, align 2
  %t64 = getelementptr i16, ptr addrspace(1) %in_u16, i32 %t1
  %t65 = getelementptr i16, ptr addrspace(1) %t64, i32 370
  %t66 = load i16, ptr addrspace(1) %t65, align 2
  %t67 = getelementptr i64, ptr addrspace(1) %t32, i32 16
  %t68 = load i64, ptr addrspace(1) %t67, align 8
  %t69 = getelementptr i64, ptr addrspace(1) %t32, i32 17
  %t70 = load i64, ptr addrspace(1) %t69, align 8
  store i32 %t31, ptr addrspace(1) %t5, align 4
  %t6 = icmp ne i64 %t34, 280379760049920
  %t7 = select i1 %t6, i1 %t38, i1 %t42
  %t8 = select i1 %t7, i32 %t44, i32 %t46
  %t9 = and i32 %t8, -14
  store i32 %t9, ptr addrspace(1) %t10, align 4
  %t11 = or i40 %t49, %t53
  %t13 = zext i40 %t11 to i64
  store i64 %t13, ptr addrspace(1) %t12, align 8
  store i16 %t56, ptr addrspace(1) %t14, align 2
  %t15 = call i16 @llvm.amdgcn.frexp.exp.i16.f16(half %t59)
  %t16 = call half @llvm.amdgcn.fmed3.f16(half 0xHBC00, half %t61, half %t63)
  %t17 = call i16 @llvm.amdgcn.frexp.exp.i16.f16(half %t16)
  %t18 = add i16 %t15, %t17
  store i16 %t18, ptr addrspace(1) %t19, align 2
  store i16 %t66, ptr addrspace(1) %t20, align 2
  store i32 %t46, ptr addrspace(1) %t21, align 4
  %t22 = call i16 @llvm.amdgcn.frexp.exp.i16.f16(half 0xH7E00)
  %t23 = and i16 %t66, 15
  %t24 = ashr i16 %t22, %t23
  store i16 %t24, ptr addrspace(1) %t25, align 2
  %t26 = sub i64 0, %t70
  %t27 = and i64 %t26, 63
  %t28 = lshr i64 %t68, %t27
  store i64 %t28, ptr addrspace(1) %t29, align 8
  ret void
}

declare half @llvm.amdgcn.fmed3.f16(half, half, half)

declare i16 @llvm.amdgcn.frexp.exp.i16.f16(half)

declare i32 @llvm.amdgcn.workgroup.id.x()

declare i32 @llvm.amdgcn.workitem.id.x()
