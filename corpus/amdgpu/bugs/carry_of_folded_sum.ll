; The upper half of the product is a sum. LLVM 22 folds that sum into the `v_addc_co_u32` of the saturating addition, whose
; carry then also tells whether the product wrapped.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data i64[2] = [-2, -3]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [7, -3]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i64, ptr addrspace(1) %data, i32 %lane
  %next = getelementptr i64, ptr addrspace(1) %slot, i32 1
  %x = load i64, ptr addrspace(1) %slot
  %y = load i64, ptr addrspace(1) %next
  %product = mul i64 %x, %y
  %sum = call i64 @llvm.uadd.sat.i64(i64 %product, i64 1)
  store i64 %sum, ptr addrspace(1) %slot
  ret void
}
