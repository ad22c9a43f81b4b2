; LLVM 22 reduces the vector with OpBitwiseXor on 8-bit integers, and branches on that integer. OpBranchConditional
; takes only a Boolean.
;
; REQUIRES: spirv-tools
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target spirv64 -o %t.spv
; RUN: spirv-val %t.spv
; RUN: wavecheck cross %s --target spirv64
;
; BUFFER: data u8[3] = [1, 1, 1]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [7, 1, 1]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) {
entry:
  %bytes = load <3 x i8>, ptr addrspace(1) %data, align 1
  %bits = trunc <3 x i8> %bytes to <3 x i1>
  %is_odd = call i1 @llvm.vector.reduce.xor.v3i1(<3 x i1> %bits)
  br i1 %is_odd, label %mark, label %exit

mark:
  store i8 7, ptr addrspace(1) %data
  br label %exit

exit:
  ret void
}
