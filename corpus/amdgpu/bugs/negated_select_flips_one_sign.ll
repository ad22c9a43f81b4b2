; The negation of a vector is moved into the `select` that made it as if it were one number, so only the last element
; changes its sign. libclc's `sincos` of eight floats has it.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx906
;
; CALL: @negate(<8 x i32> zeroinitializer)

define <8 x float> @negate(<8 x i32> %x) {
  %is_set = icmp ne <8 x i32> %x, zeroinitializer
  %bits = select <8 x i1> %is_set, <8 x i32> splat (i32 1049624576), <8 x i32> zeroinitializer
  %chosen = bitcast <8 x i32> %bits to <8 x float>
  %negated = fneg <8 x float> %chosen
  ret <8 x float> %negated
}
