; LLVM does these on the whole word, which runs past the end of each buffer. One that changes those bytes is a finding.
;
; RUN: wavecheck cross %s --target gfx906,gfx1100 --check all
; RUN: not wavecheck cross %s --target gfx906 -e 'BUFFER: short u16[1] = 0' -e 'LAUNCH: whole<<<1, 1>>>(short)' | grep 'updates 4 bytes'
;
; BUFFER: sum u16[1] = 65530
; BUFFER: bits u8[1] = 0
; LAUNCH: parts<<<1, 8>>>(sum, bits)
; EXPECT: sum == 2
; EXPECT: bits == 5

define amdgpu_kernel void @parts(ptr addrspace(1) %sum, ptr addrspace(1) %bits) {
  %1 = atomicrmw add ptr addrspace(1) %sum, i16 1 monotonic
  %2 = atomicrmw or ptr addrspace(1) %bits, i8 5 monotonic
  ret void
}

define amdgpu_kernel void @whole(ptr addrspace(1) %short) {
  %1 = atomicrmw xor ptr addrspace(1) %short, i32 -1 monotonic
  ret void
}
