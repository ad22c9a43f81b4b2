; An `amdgpu_gfx` function may change s36, which the usual convention saves.
;
; REQUIRES: llvm-22
; RUN: wavecheck cross %s --target gfx1030 --llc-arg=-global-isel
;
; BUFFER: out u32[1]
; LAUNCH: k<<<1, 1>>>(out, 4)
; EXPECT: out == [5]

define amdgpu_gfx i32 @next(i32 %x) noinline {
  call void asm sideeffect "s_mov_b32 s36, 77", "~{s36}"()
  %next = add i32 %x, 1
  ret i32 %next
}

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %next = call amdgpu_gfx i32 @next(i32 %x)
  store i32 %next, ptr addrspace(1) %out
  ret void
}
