; On a card, registers past the descriptor's counts and LDS past the processor's belong to other waves.
;
; DEFINE: %{run} = wavecheck cross %s -e 'BUFFER: out u32[1]' -e
; RUN: not %{run} 'LAUNCH: vector<<<1, 1>>>(out)' --target gfx1100 2>&1 | FileCheck %s --check-prefix=VECTOR
; RUN: not %{run} 'LAUNCH: calls<<<1, 1>>>(out)' --target gfx906 2>&1 | FileCheck %s --check-prefix=SCALAR
; RUN: %{run} 'LAUNCH: calls<<<1, 1>>>(out)' -e 'EXPECT: out == 1' --target gfx1030
; RUN: %{run} 'LAUNCH: vector<<<1, 1>>>(out)' -e 'EXPECT: out == 1' --target gfx1100 --check waits
; RUN: not %{run} 'LAUNCH: calls<<<1, 1, 65537>>>(out)' --target gfx1030 2>&1 | FileCheck %s --check-prefix=LDS
;
; VECTOR: abi-violation: v99 is past the {{[0-9]+}} VGPRs that the kernel's descriptor asks for
; SCALAR: abi-violation: s90 is past the SGPRs
; LDS: abi-violation: the work-group has more LDS than the 65536 bytes of gfx1030

define amdgpu_kernel void @vector(ptr addrspace(1) %out) {
  call void asm sideeffect "v_mov_b32 v99, 0", ""()
  store i32 1, ptr addrspace(1) %out
  ret void
}

define void @scalar() noinline {
  call void asm sideeffect "s_mov_b32 s90, 0", ""()
  ret void
}

define amdgpu_kernel void @calls(ptr addrspace(1) %out) {
  call void @scalar()
  store i32 1, ptr addrspace(1) %out
  ret void
}
