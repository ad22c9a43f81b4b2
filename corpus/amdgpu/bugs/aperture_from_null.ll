; On gfx8 the apertures are among the hidden arguments. A function that is no kernel adds their offset to a null
; pointer, and not to the pointer in s[8:9].
;
; XFAIL: llvm-22
; RUN: wavecheck cross %s --target gfx803
;
; BUFFER: out u32[1]
; LAUNCH: kernel<<<1, 1>>>(out)
; EXPECT: out == 7

define void @set(ptr addrspace(5) %slot) noinline {
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  store volatile i32 7, ptr %flat
  ret void
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
  %slot = alloca i32, addrspace(5)
  call void @set(ptr addrspace(5) %slot)
  %x = load i32, ptr addrspace(5) %slot
  store i32 %x, ptr addrspace(1) %out
  ret void
}
