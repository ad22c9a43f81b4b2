; LLVM 22 takes `a * b + (c * d - e)` on bytes for a dot product, and gives `v_dot4_u32_u8` the accumulator e. The
; subtraction becomes an addition.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u32[2] = [0x05040302, 6]
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data[0] == 20

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %a.at = getelementptr i8, ptr addrspace(1) %at, i32 0
  %a.byte = load volatile i8, ptr addrspace(1) %a.at
  %a = zext i8 %a.byte to i32
  %b.at = getelementptr i8, ptr addrspace(1) %at, i32 1
  %b.byte = load volatile i8, ptr addrspace(1) %b.at
  %b = zext i8 %b.byte to i32
  %c.at = getelementptr i8, ptr addrspace(1) %at, i32 2
  %c.byte = load volatile i8, ptr addrspace(1) %c.at
  %c = zext i8 %c.byte to i32
  %d.at = getelementptr i8, ptr addrspace(1) %at, i32 3
  %d.byte = load volatile i8, ptr addrspace(1) %d.at
  %d = zext i8 %d.byte to i32
  %e.at = getelementptr i8, ptr addrspace(1) %at, i32 4
  %e = load i32, ptr addrspace(1) %e.at
  %ab = mul i32 %a, %b
  %cd = mul i32 %c, %d
  %less = sub i32 %cd, %e
  %result = add i32 %ab, %less
  store i32 %result, ptr addrspace(1) %at
  ret void
}
