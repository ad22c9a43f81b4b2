; What cannot run is named by `inspect`, and stops only a launch that reaches it.
;
; RUN: wavecheck compile %s --target gfx90a -o %t
; RUN: wavecheck inspect %t | FileCheck %s --check-prefix=INSPECT
; INSPECT: v_mfma_f32_4x4x1f32
; RUN: wavecheck run %t -e 'BUFFER: out f32[4]' -e 'LAUNCH: product<<<1, 64>>>(out, 0)' -e 'EXPECT: out == 0.0'
; RUN: not wavecheck run %t -e 'BUFFER: out f32[4]' -e 'LAUNCH: product<<<1, 64>>>(out, 1)' 2>&1 | FileCheck %s
; CHECK: unsupported: v_mfma_f32_4x4x1f32
; CHECK: at 0x{{[0-9a-f]+}}

declare <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float, float, <4 x float>, i32, i32, i32)

define amdgpu_kernel void @product(ptr addrspace(1) %out, i32 %wanted) {
entry:
  %is.wanted = icmp ne i32 %wanted, 0
  br i1 %is.wanted, label %multiply, label %end
multiply:
  %product = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(float 1.0, float 2.0, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  br label %end
end:
  %result = phi <4 x float> [ zeroinitializer, %entry ], [ %product, %multiply ]
  store <4 x float> %result, ptr addrspace(1) %out
  ret void
}
