; A conversion that is out of range makes one element poison. Its 32 bits are not masked before they are joined with
; the next element, which is then wrong too. libclc's `convert_uchar4` has it.
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx1100
;
; CALL: @bytes(<4 x double> <double 0.0, double 0.0, double -1.0, double 0.0>)

define <4 x i8> @bytes(<4 x double> %x) {
  %bytes = fptoui <4 x double> %x to <4 x i8>
  ret <4 x i8> %bytes
}
