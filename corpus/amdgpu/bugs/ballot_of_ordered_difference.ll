; `fcmp one` is false for a NaN. Under a ballot, LLVM 22 selects `v_cmp_neq_f32` for it, which is true for one.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100
;
; CALL: @differing(float 0x7FF8000000000000, float 0.0) == i32 0

declare i32 @llvm.amdgcn.ballot.i32(i1)

define i32 @differing(float %x, float %y) {
  %differs = fcmp one float %x, %y
  %lanes = call i32 @llvm.amdgcn.ballot.i32(i1 %differs)
  ret i32 %lanes
}
