; Builds for one processor get the same garbage, so they agree on shared memory that nothing wrote.
;
; REQUIRES: llvm-15+
; RUN: cp %s %t.ll
; RUN: sh -c '! wavecheck cross "$0" --target gfx906 --opt O0,O2 --bless' %t.ll 2>&1 | FileCheck %s
; RUN: cmp %s %t.ll
; CHECK: nothing was blessed, since the results are undefined: `out[0]` depends on shared memory that nothing wrote
;
; BUFFER: out u32[1]
; LAUNCH: k<<<1, 1>>>(out)
; EXPECT: out == 0

@tile = addrspace(3) global i32 undef

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %x = load volatile i32, ptr addrspace(3) @tile
  store i32 %x, ptr addrspace(1) %out
  ret void
}
