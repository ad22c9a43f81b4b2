; A `select` keeps its operand's bits. LLVM 22 selects `v_max_num_f32`, which flushes a subnormal in this mode.
;
; XFAIL: llvm-22
; REQUIRES: llvm-22+
; RUN: wavecheck cross %s --target gfx1250
;
; BUFFER: data u32[4] = [0xbf800000, 0xbf800000, 0x007fffff, 0x3f800000]
; LAUNCH: kernel<<<1, 1>>>(data)
; EXPECT: data == [0x007fffff, 0x3f800000, 0x007fffff, 0x3f800000]

define amdgpu_kernel void @kernel(ptr addrspace(1) %data) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = getelementptr <2 x float>, ptr addrspace(1) %data, i32 %lane
  %second = getelementptr <2 x float>, ptr addrspace(1) %first, i32 1
  %x = load <2 x float>, ptr addrspace(1) %first
  %y = load <2 x float>, ptr addrspace(1) %second
  %is_below = fcmp ult <2 x float> %x, %y
  %greater = select nnan <2 x i1> %is_below, <2 x float> %y, <2 x float> %x
  store <2 x float> %greater, ptr addrspace(1) %first
  ret void
}
