; GlobalISel keeps a phi of two uniform values in a scalar register, though the lanes reach it by different ways.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906 --llc-arg=-global-isel
;
; BUFFER: data u32[2] = 0
; LAUNCH: kernel<<<1, 2>>>(data, 10u32, 7u32)
; EXPECT: data == [10, 70]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, i32 %a, i32 %b) {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %lane
  %is_first = icmp eq i32 %lane, 0
  br i1 %is_first, label %end, label %others
others:
  %product = mul i32 %a, %b
  store volatile i32 0, ptr addrspace(1) %slot
  br label %end
end:
  %chosen = phi i32 [ %a, %start ], [ %product, %others ]
  store i32 %chosen, ptr addrspace(1) %slot
  ret void
}
