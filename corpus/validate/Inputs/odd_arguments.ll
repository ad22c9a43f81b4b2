; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -amdgpu-ir-lower-kernel-arguments=0 < %s
; RUN: llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -global-isel < %s

@table = addrspace(2) constant [2 x i32] [i32 5, i32 6]

define amdgpu_kernel void @odd_elements(ptr addrspace(1) %out, <2 x i15> %pair) {
  store <2 x i15> %pair, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @short_address(ptr addrspace(1) %out, ptr addrspace(6) byref(i32) %in) {
  %word = load i32, ptr addrspace(6) %in
  store i32 %word, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @data_share(ptr addrspace(1) %out, i32 %index) {
  %at = getelementptr i32, ptr addrspace(2) @table, i32 %index
  %word = load i32, ptr addrspace(2) %at
  store i32 %word, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @through_null(i32 %x) {
  store i32 %x, ptr addrspace(1) null
  ret void
}

define amdgpu_ps void @shader(i32 %x, ptr addrspace(1) %out) {
  store i32 %x, ptr addrspace(1) %out
  ret void
}
