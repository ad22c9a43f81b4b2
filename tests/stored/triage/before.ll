define amdgpu_kernel void @tally(ptr addrspace(1) %count) {
  %old = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic, align 4
  ret void
}
