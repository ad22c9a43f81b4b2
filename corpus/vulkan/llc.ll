; LLVM's own way to reach a resource.
;
; REQUIRES: llvm-22
; RUN: wavecheck cross %s --target vulkan,reference
;
; BUFFER: values u32[4] = iota
; LAUNCH: main<<<1, 4>>>(values)
; EXPECT: values == [0, 3, 6, 9]

target triple = "spirv1.6-unknown-vulkan1.3-compute"

@name = private constant [7 x i8] c"values\00"

define void @main() #0 {
  %id = call i32 @llvm.spv.thread.id.i32(i32 0)
  %handle = call target("spirv.VulkanBuffer", [0 x i32], 12, 1) @llvm.spv.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr @name)
  %at = call ptr addrspace(11) @llvm.spv.resource.getpointer(target("spirv.VulkanBuffer", [0 x i32], 12, 1) %handle, i32 %id)
  %old = load i32, ptr addrspace(11) %at
  %new = mul i32 %old, 3
  store i32 %new, ptr addrspace(11) %at
  ret void
}

attributes #0 = { "hlsl.numthreads"="4,1,1" "hlsl.shader"="compute" }
