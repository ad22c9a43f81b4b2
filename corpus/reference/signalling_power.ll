; A signalling NaN may count as a quiet one, and anything else to the power 0 is 1.
;
; RUN: wavecheck cross %s --target reference
;
; BUFFER: data f64[1] = [bits(0x7ff0000000000001)]
; LAUNCH: k<<<1, 1>>>(data, 0)
; EXPECT: data == [1.0]

define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {
  %x = load double, ptr addrspace(1) %data
  %power = call double @llvm.powi.f64.i32(double %x, i32 %n)
  store double %power, ptr addrspace(1) %data
  ret void
}
