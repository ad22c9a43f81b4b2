; `validate` draws the contents of a shader's resources. LLVM 22 converts a true `i1` to 1.0, and not to -1.0.
;
; REQUIRES: llvm-22
; RUN: not wavecheck validate %s | FileCheck %s
; CHECK: pass @copies on vulkan
; CHECK: FINDING @converts on vulkan: mismatch: it leaves 1.0 in {{.*}}, where the source allows -1.0

target triple = "spirv1.6-unknown-vulkan1.3-compute"

@in = private constant [3 x i8] c"in\00"
@out = private constant [4 x i8] c"out\00"

define void @copies() #0 {
  %id = call i32 @llvm.spv.thread.id.i32(i32 0)
  %in = call target("spirv.Image", float, 5, 2, 0, 0, 2, 1) @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @in)
  %texel = call ptr @llvm.spv.resource.getpointer(target("spirv.Image", float, 5, 2, 0, 0, 2, 1) %in, i32 %id)
  %red = load float, ptr %texel
  %out = call target("spirv.VulkanBuffer", [0 x float], 12, 1) @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @out)
  %at = call ptr addrspace(11) @llvm.spv.resource.getpointer(target("spirv.VulkanBuffer", [0 x float], 12, 1) %out, i32 %id)
  store float %red, ptr addrspace(11) %at
  ret void
}

define void @converts() #0 {
  %id = call i32 @llvm.spv.thread.id.i32(i32 0)
  %out = call target("spirv.VulkanBuffer", [0 x float], 12, 1) @llvm.spv.resource.handlefrombinding(i32 0, i32 1, i32 1, i32 0, ptr @out)
  %at = call ptr addrspace(11) @llvm.spv.resource.getpointer(target("spirv.VulkanBuffer", [0 x float], 12, 1) %out, i32 %id)
  %old = load float, ptr addrspace(11) %at
  %is_positive = fcmp ogt float %old, 0.0
  %new = sitofp i1 %is_positive to float
  store float %new, ptr addrspace(11) %at
  ret void
}

attributes #0 = { "hlsl.numthreads"="4,1,1" "hlsl.shader"="compute" }
