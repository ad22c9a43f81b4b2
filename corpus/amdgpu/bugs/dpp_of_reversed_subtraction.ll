; LLVM folds the move into `v_subrev_u32_dpp`, where the hardware moves the other operand.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u32[2] = [10, 500]
; LAUNCH: kernel<<<1, 2>>>(data)
; EXPECT: data == [0xfffffe2a, 1490]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %x = load i32, ptr addrspace(1) %slot
  %neighbour = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 177, i32 15, i32 15, i1 true)
  %triple = mul i32 %x, 3
  %result = sub i32 %triple, %neighbour
  store i32 %result, ptr addrspace(1) %slot
  ret void
}
