; SGPRs are spilled to the lanes of a VGPR. Here a second one is first needed inside the loop, so LLVM 22 defines it there, afresh
; in each round. That loses a lane mask which the rounds build up. `-amdgpu-spill-sgpr-to-vgpr=0` cures it. The expected values are
; the host's.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100 --opt O0
;
; BUFFER: in_u8 u8[792] = edges(7761665)
; BUFFER: in_f32 f32[1596] = edges(7761684)
; BUFFER: out_f16 f16[960]
; LAUNCH: kernel<<<1, 4>>>(in_u8, in_f32, out_f16)
; EXPECT: out_f16[0..16] == [0.0, 0.7646, 0.0, -0.5, 0.0, -0.5, -0.0, 0.3635, -23.2, -23.2, -23.2, -23.2, -23.2, -23.2, -23.2, -23.2]

define amdgpu_kernel void @kernel(ptr addrspace(1) %in_u8, ptr addrspace(1) %in_f32, ptr addrspace(1) %out_f16) {
b0:
  %t2 = call i32 @llvm.amdgcn.workgroup.id.x()
  %t3 = call i32 @llvm.amdgcn.workitem.id.x()
  %t4 = mul i32 %t2, 80
  %t5 = add i32 %t4, %t3
  %t6 = mul i32 %t5, 2
  %t7 = getelementptr half, ptr addrspace(1) %out_f16, i32 %t6
  %t16 = getelementptr float, ptr addrspace(1) %in_f32, i32 %t6
  %t17 = getelementptr float, ptr addrspace(1) %t16, i32 92
  %t18 = load <2 x float>, ptr addrspace(1) %t17, align 4
  %t19 = getelementptr i8, ptr addrspace(1) %in_u8, i32 %t5
  %t20 = getelementptr i8, ptr addrspace(1) %t19, i32 307
  %t21 = load i8, ptr addrspace(1) %t20, align 1
  %t22 = lshr i8 %t21, 7
  %t23 = trunc i8 %t22 to i1
  %t24 = getelementptr i8, ptr addrspace(1) %t19, i32 312
  %t25 = load i8, ptr addrspace(1) %t24, align 1
  %t26 = trunc i8 %t25 to i1
  %t27 = getelementptr i8, ptr addrspace(1) %t19, i32 62
  %t28 = load i8, ptr addrspace(1) %t27, align 1
  %t29 = trunc i8 %t28 to i1
  %t30 = getelementptr float, ptr addrspace(1) %t16, i32 636
  %t31 = load <2 x float>, ptr addrspace(1) %t30, align 4
  %t32 = getelementptr i8, ptr addrspace(1) %t19, i32 24
  %t33 = load i8, ptr addrspace(1) %t32, align 1
  %t34 = trunc i8 %t33 to i1
  br label %b1
b1:
  %v1 = phi <2 x float> [ %t18, %b0 ], [ %v14, %b3 ]
  %v2 = phi i1 [ %t23, %b0 ], [ %v20, %b3 ]
  %v12 = phi i1 [ %t26, %b0 ], [ %v3, %b3 ]
  %v17 = phi i1 [ %t29, %b0 ], [ %v28, %b3 ]
  %v19 = phi i32 [ 0, %b0 ], [ %t9, %b3 ]
  %v23 = phi <2 x float> [ %t31, %b0 ], [ %v14, %b3 ]
  %v25 = phi i1 [ %t34, %b0 ], [ %v15, %b3 ]
  %t1 = fptrunc <2 x float> %v1 to <2 x half>
  store <2 x half> %t1, ptr addrspace(1) %t7, align 2
  br i1 %v2, label %b2, label %b4
b2:
  %v3 = phi i1 [ %v12, %b1 ], [ %v13, %b4 ]
  %v14 = phi <2 x float> [ %v23, %b1 ], [ %v24, %b4 ]
  %v15 = phi i1 [ %v25, %b1 ], [ %v26, %b4 ]
  %v16 = phi i32 [ %v19, %b1 ], [ %t12, %b4 ]
  %v20 = phi i1 [ %v2, %b1 ], [ %v29, %b4 ]
  %v28 = phi i1 [ %v17, %b1 ], [ %v7, %b4 ]
  %t8 = xor i1 %v3, true
  br i1 %t8, label %b5, label %b3
b3:
  %t9 = add i32 %v16, 1
  %t10 = icmp ule i32 %t9, 7
  %t11 = and i1 %v15, %t10
  br i1 %t11, label %b1, label %b4
b4:
  %v7 = phi i1 [ %v17, %b1 ], [ %v28, %b3 ]
  %v8 = phi i32 [ %v19, %b1 ], [ %t9, %b3 ]
  %v13 = phi i1 [ %v12, %b1 ], [ %v3, %b3 ]
  %v24 = phi <2 x float> [ %v23, %b1 ], [ %v14, %b3 ]
  %v26 = phi i1 [ %v25, %b1 ], [ %v15, %b3 ]
  %v29 = phi i1 [ %v2, %b1 ], [ %v20, %b3 ]
  %t12 = add i32 %v8, 1
  br i1 %v7, label %b5, label %b2
b5:
  ret void
}
