; A load that is in flight when its function returns is followed into the caller.
;
; RUN: not wavecheck cross %s --target gfx906 2>&1 | FileCheck %s
; CHECK:     missing-wait: v9 is read while a load to it is in flight
; CHECK-DAG: (finish)
; CHECK-DAG: (start)
;
; BUFFER: word u32[1] = 5
; LAUNCH: finish<<<1, 1>>>(word)

define void @start(ptr addrspace(1) %word) noinline {
  call void asm sideeffect "global_load_dword v9, $0, off", "v,~{v9}"(ptr addrspace(1) %word)
  ret void
}

define amdgpu_kernel void @finish(ptr addrspace(1) %word) {
  call void @start(ptr addrspace(1) %word)
  %value = call i32 asm sideeffect "v_not_b32 $0, v9", "=v"()
  store i32 %value, ptr addrspace(1) %word
  ret void
}
