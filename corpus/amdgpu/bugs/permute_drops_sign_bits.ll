; LLVM 22 turns `x << 24 | x >> 8`, with an arithmetic shift, into a `v_perm_b32` that rotates. The copies of the sign
; bit are lost.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; BUFFER: data u32[1] = 0x80000001
; LAUNCH: k<<<1, 1>>>(data)
; EXPECT: data == 0xff800000

declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %data) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i8, ptr addrspace(1) %data, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %high = shl i32 %x, 24
  %low = ashr i32 %x, 8
  %result = or i32 %high, %low
  store i32 %result, ptr addrspace(1) %at
  ret void
}
