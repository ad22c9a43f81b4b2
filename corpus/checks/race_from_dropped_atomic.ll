; Atomic loads and stores cannot race. LLVM 22's SPIR-V back end turns them into OpLoad and OpStore, which can.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target spirv64 --check races
;
; BUFFER: word u32[1] = 0
; LAUNCH: touch<<<2, 1>>>(word)

define amdgpu_kernel void @touch(ptr addrspace(1) %word) {
  %seen = load atomic i32, ptr addrspace(1) %word seq_cst, align 4
  %marked = or i32 %seen, 1
  store atomic i32 %marked, ptr addrspace(1) %word seq_cst, align 4
  ret void
}
