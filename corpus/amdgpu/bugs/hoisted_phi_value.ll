; LLVM 22's structurizecfg hoists the free `fabs` out of %absolute, and merges it with %other in the first flow block. A
; lane that reaches %absolute through %third then keeps %other.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data f32[4] = [-10.0, -11.0, -12.0, -13.0]
; LAUNCH: kernel<<<1, 4>>>(data, 5.0f32)
; EXPECT: data == [10.0, 5.0, 12.0, 5.0]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data, float %other) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr float, ptr addrspace(1) %data, i32 %lane
  %x = load float, ptr addrspace(1) %slot
  %is_later = icmp ne i32 %lane, 0
  br i1 %is_later, label %second, label %absolute

second:
  %is_high = icmp ugt i32 %lane, 1
  br i1 %is_high, label %third, label %join

third:
  %is_last = icmp eq i32 %lane, 3
  br i1 %is_last, label %join, label %absolute

absolute:
  %size = call float @llvm.fabs.f32(float %x)
  br label %join

join:
  %result = phi float [ %other, %second ], [ %other, %third ], [ %size, %absolute ]
  store float %result, ptr addrspace(1) %slot
  ret void
}
