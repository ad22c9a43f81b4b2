define spir_kernel void @k(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}

; Physical32, and OpenCL's model.
!spirv.MemoryModel = !{!0}
!0 = !{i32 1, i32 2}
