; A product of 24-bit factors needs no masks as `v_mul_u32_u24`, so LLVM 22 drops them. It then selects `v_mad_u64_u32`, which
; takes all 32 bits.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100
;
; BUFFER: data u64[4] = [0x1000001, 0x1000002, 5, 5]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data[0..2] == [0x1000004, 0x2000003]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr <2 x i64>, ptr addrspace(1) %data, i32 %lane
  %next = getelementptr <2 x i64>, ptr addrspace(1) %slot, i32 1
  %x = load <2 x i64>, ptr addrspace(1) %slot, align 8
  %y = load <2 x i64>, ptr addrspace(1) %next, align 8
  %low = and <2 x i64> %x, splat (i64 16777215)
  %product = mul <2 x i64> %low, splat (i64 16777215)
  %sum = add <2 x i64> %product, %y
  store <2 x i64> %sum, ptr addrspace(1) %slot, align 8
  ret void
}
