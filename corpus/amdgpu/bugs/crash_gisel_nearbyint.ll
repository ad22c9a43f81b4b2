; GlobalISel cannot legalize `G_FNEARBYINT`.
;
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target gfx1100 --llc-arg=-global-isel -o %t.co

define float @nearest(float %x) {
  %whole = call float @llvm.nearbyint.f32(float %x)
  ret float %whole
}
