; `llvm.round` takes a tie away from zero. For Vulkan it becomes `Round`, which may take it either way.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target vulkan
;
; BUFFER: values f32[2] = [2.5, 3.5]
; LAUNCH: main<<<1, 2>>>(values)
; EXPECT: values == [3.0, 4.0]

target triple = "spirv1.6-unknown-vulkan1.3-compute"

@name = private constant [7 x i8] c"values\00"

define void @main() "hlsl.numthreads"="2,1,1" "hlsl.shader"="compute" {
  %id = call i32 @llvm.spv.thread.id.i32(i32 0)
  %handle = call target("spirv.VulkanBuffer", [0 x float], 12, 1) @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %at = call ptr addrspace(11) @llvm.spv.resource.getpointer(target("spirv.VulkanBuffer", [0 x float], 12, 1) %handle, i32 %id)
  %old = load float, ptr addrspace(11) %at
  %new = call float @llvm.round.f32(float %old)
  store float %new, ptr addrspace(11) %at
  ret void
}
