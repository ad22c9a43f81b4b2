; `select` keeps every bit of a NaN. The pattern for `v_fract_f32` swallows one, and that sets the quiet bit.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; CALL: @fraction(i32 2139095041) == i32 2139095041

define i32 @fraction(i32 %bits) {
  %x = bitcast i32 %bits to float
  %floor = call float @llvm.floor.f32(float %x)
  %rest = fsub float %x, %floor
  %below_one = call float @llvm.minnum.f32(float %rest, float 0x3FEFFFFFE0000000)
  %is_nan = fcmp uno float %x, 0.0
  %chosen = select i1 %is_nan, float %x, float %below_one
  %result = bitcast float %chosen to i32
  ret i32 %result
}

declare float @llvm.floor.f32(float)
declare float @llvm.minnum.f32(float, float)
