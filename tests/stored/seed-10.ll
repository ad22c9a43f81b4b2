; BUFFER: in_u32 u32[485] = edges(644)
; BUFFER: in_u64 u64[481] = edges(648)
; BUFFER: in_f16 f16[486] = edges(658)
; BUFFER: out_u32 u32[1440]
; BUFFER: out_u64 u64[480]
; BUFFER: out_f16 f16[960]
; LAUNCH: kernel<<<6, 80>>>(in_u32, in_u64, in_f16, out_u32, out_u64, out_f16)

define amdgpu_kernel void @kernel(ptr addrspace(1) %in_u32, ptr addrspace(1) %in_u64, ptr addrspace(1) %in_f16, ptr addrspace(1) %out_u32, ptr addrspace(1) %out_u64, ptr addrspace(1) %out_f16) {
b0:
  %t4 = call i32 @llvm.amdgcn.workgroup.id.x()
  %t5 = call i32 @llvm.amdgcn.workitem.id.x()
  %t6 = mul i32 %t4, 80
  %t7 = add i32 %t6, %t5
  %t8 = getelementptr i32, ptr addrspace(1) %out_u32, i32 %t7
  %t15 = getelementptr half, ptr addrspace(1) %out_f16, i32 %t7
  %t16 = getelementptr half, ptr addrspace(1) %t15, i32 480
  %t21 = getelementptr i32, ptr addrspace(1) %t8, i32 480
  %t25 = getelementptr i64, ptr addrspace(1) %out_u64, i32 %t7
  %t34 = getelementptr i32, ptr addrspace(1) %t8, i32 960
  %t35 = getelementptr i32, ptr addrspace(1) %in_u32, i32 %t7
  %t36 = load i32, ptr addrspace(1) %t35, align 4
  %t37 = getelementptr i64, ptr addrspace(1) %in_u64, i32 %t7
  %t38 = getelementptr i64, ptr addrspace(1) %t37, i32 1
  %t39 = load i64, ptr addrspace(1) %t38, align 8
  %t40 = getelementptr half, ptr addrspace(1) %in_f16, i32 %t7
  %t41 = getelementptr half, ptr addrspace(1) %t40, i32 2
  %t42 = load half, ptr addrspace(1) %t41, align 2
  %t43 = getelementptr i32, ptr addrspace(1) %t35, i32 3
  %t44 = load i32, ptr addrspace(1) %t43, align 4
  %t45 = getelementptr half, ptr addrspace(1) %t40, i32 6
  %t46 = load half, ptr addrspace(1) %t45, align 2
  %t47 = getelementptr i32, ptr addrspace(1) %t35, i32 5
  %t48 = load i32, ptr addrspace(1) %t47, align 4
  %t1 = icmp ult i32 %t36, 16776960
  %t2 = sub i32 0, 16776960
  %t3 = select i1 %t1, i32 %t36, i32 %t2
  store i32 %t3, ptr addrspace(1) %t8, align 4
  %t9 = sitofp i64 %t39 to half
  %t10 = fcmp ugt half %t42, %t42
  %t11 = select i1 %t10, half %t42, half %t42
  %t12 = call half @llvm.minnum.f16(half %t9, half %t11)
  %t13 = fadd half %t12, 0xH0000
  %t14 = call half @llvm.maxnum.f16(half %t13, half 0xH7C00)
  store half %t14, ptr addrspace(1) %t15, align 2
  store half %t42, ptr addrspace(1) %t16, align 2
  %t17 = add i32 %t44, 0
  %t18 = icmp ult i32 %t17, %t44
  %t19 = add i32 %t44, 0
  %t20 = select i1 %t18, i32 0, i32 %t19
  store i32 %t20, ptr addrspace(1) %t21, align 4
  %t22 = fcmp oeq half %t42, 0xHB497
  %t23 = select i1 %t22, i32 %t20, i32 4
  %t24 = sext i32 %t23 to i64
  store i64 %t24, ptr addrspace(1) %t25, align 8
  %t26 = fcmp oeq half %t46, 0xH0000
  %t27 = select i1 %t26, half 0xHCA95, half 0xH7E00
  %t28 = fcmp une half %t27, %t46
  %t29 = add i32 %t48, %t20
  %t30 = select i1 %t28, i32 0, i32 %t29
  %t31 = icmp eq i32 %t20, 0
  %t32 = select i1 %t31, i32 1, i32 %t20
  %t33 = urem i32 %t30, %t32
  store i32 %t33, ptr addrspace(1) %t34, align 4
  ret void
}

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare half @llvm.maxnum.f16(half, half)
declare half @llvm.minnum.f16(half, half)
