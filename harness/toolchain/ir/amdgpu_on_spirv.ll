; AMDGPU's id, barrier and lane intrinsics for SPIR-V: @wavecheck.NAME stands in for @llvm.amdgcn.NAME. A module gets
; only those that it uses.

declare spir_func $SIZE @_Z32__spirv_BuiltInLocalInvocationIdi(i32)

declare spir_func $SIZE @_Z26__spirv_BuiltInWorkgroupIdi(i32)

declare spir_func i32 @_Z30__spirv_BuiltInSubgroupMaxSizev()

declare spir_func void @_Z22__spirv_ControlBarrieriii(i32, i32, i32) convergent

declare spir_func i32 @_Z30__spirv_GroupNonUniformShuffleijj(i32, i32, i32) convergent

declare spir_func i32 @_Z37__spirv_GroupNonUniformBroadcastFirstij(i32, i32) convergent

define internal i32 @wavecheck.workitem.id.x() {
  %id = call spir_func $SIZE @_Z32__spirv_BuiltInLocalInvocationIdi(i32 0)
  %narrow = $NARROW $SIZE %id to i32
  ret i32 %narrow
}

define internal i32 @wavecheck.workitem.id.y() {
  %id = call spir_func $SIZE @_Z32__spirv_BuiltInLocalInvocationIdi(i32 1)
  %narrow = $NARROW $SIZE %id to i32
  ret i32 %narrow
}

define internal i32 @wavecheck.workitem.id.z() {
  %id = call spir_func $SIZE @_Z32__spirv_BuiltInLocalInvocationIdi(i32 2)
  %narrow = $NARROW $SIZE %id to i32
  ret i32 %narrow
}

define internal i32 @wavecheck.workgroup.id.x() {
  %id = call spir_func $SIZE @_Z26__spirv_BuiltInWorkgroupIdi(i32 0)
  %narrow = $NARROW $SIZE %id to i32
  ret i32 %narrow
}

define internal i32 @wavecheck.workgroup.id.y() {
  %id = call spir_func $SIZE @_Z26__spirv_BuiltInWorkgroupIdi(i32 1)
  %narrow = $NARROW $SIZE %id to i32
  ret i32 %narrow
}

define internal i32 @wavecheck.workgroup.id.z() {
  %id = call spir_func $SIZE @_Z26__spirv_BuiltInWorkgroupIdi(i32 2)
  %narrow = $NARROW $SIZE %id to i32
  ret i32 %narrow
}

; Work-group scope (2), with acquire and release (0x8) of work-group (0x100) and global (0x200) memory.
define internal void @wavecheck.s.barrier() convergent {
  call spir_func void @_Z22__spirv_ControlBarrieriii(i32 2, i32 2, i32 776)
  ret void
}

define internal i32 @wavecheck.wavefrontsize() {
  %size = call spir_func i32 @_Z30__spirv_BuiltInSubgroupMaxSizev()
  ret i32 %size
}

; Scope 3 is the subgroup.
define internal i32 @wavecheck.readfirstlane(i32 %value) convergent {
  %first = call spir_func i32 @_Z37__spirv_GroupNonUniformBroadcastFirstij(i32 3, i32 %value)
  ret i32 %first
}

define internal i32 @wavecheck.readlane(i32 %value, i32 %lane) convergent {
  %read = call spir_func i32 @_Z30__spirv_GroupNonUniformShuffleijj(i32 3, i32 %value, i32 %lane)
  ret i32 %read
}

; SPIR-V has nothing like the rest, so they are imported by the names that they have in amdgcnspirv.
declare ptr addrspace($CONSTANT) @spirv.llvm_amdgcn_dispatch_ptr()

define internal ptr addrspace($CONSTANT) @wavecheck.dispatch.ptr() {
  %start = call ptr addrspace($CONSTANT) @spirv.llvm_amdgcn_dispatch_ptr()
  ret ptr addrspace($CONSTANT) %start
}

declare ptr addrspace($CONSTANT) @spirv.llvm_amdgcn_implicitarg_ptr()

define internal ptr addrspace($CONSTANT) @wavecheck.implicitarg.ptr() {
  %start = call ptr addrspace($CONSTANT) @spirv.llvm_amdgcn_implicitarg_ptr()
  ret ptr addrspace($CONSTANT) %start
}

declare i1 @spirv.llvm_amdgcn_is_shared(ptr addrspace(4))

define internal i1 @wavecheck.is.shared(ptr addrspace(4) %pointer) {
  %is = call i1 @spirv.llvm_amdgcn_is_shared(ptr addrspace(4) %pointer)
  ret i1 %is
}

declare i1 @spirv.llvm_amdgcn_is_private(ptr addrspace(4))

define internal i1 @wavecheck.is.private(ptr addrspace(4) %pointer) {
  %is = call i1 @spirv.llvm_amdgcn_is_private(ptr addrspace(4) %pointer)
  ret i1 %is
}
