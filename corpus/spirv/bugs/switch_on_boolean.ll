; LLVM 22 gives `OpSwitch` a Boolean selector and leaves out its literals, which is invalid.
;
; REQUIRES: spirv-tools
; XFAIL: llvm-22
; RUN: wavecheck compile %s --target spirv64 -o %t.spv
; RUN: spirv-val %t.spv

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %x) {
  %is_odd = trunc i32 %x to i1
  switch i1 %is_odd, label %done [i1 0, label %even
                                  i1 1, label %odd]
even:
  store i32 10, ptr addrspace(1) %out
  br label %done
odd:
  store volatile i32 20, ptr addrspace(1) %out
  br label %done
done:
  ret void
}
