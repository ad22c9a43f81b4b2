; OpenCL's work-item functions, barriers and fences for AMDGPU. Sizes come from the dispatch packet, whose layout is the
; same in every code object version. A module gets only those that it uses.

declare i32 @llvm.amdgcn.workitem.id.x()

declare i32 @llvm.amdgcn.workitem.id.y()

declare i32 @llvm.amdgcn.workitem.id.z()

declare i32 @llvm.amdgcn.workgroup.id.x()

declare i32 @llvm.amdgcn.workgroup.id.y()

declare i32 @llvm.amdgcn.workgroup.id.z()

declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()

declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

declare void @llvm.amdgcn.s.barrier()

declare i32 @llvm.umin.i32(i32, i32)

; A dimension past the third has the value %otherwise.
define internal i64 @wavecheck.within(i32 %dim, i64 %value, i64 %otherwise) alwaysinline {
  %exists = icmp ult i32 %dim, 3
  %result = select i1 %exists, i64 %value, i64 %otherwise
  ret i64 %result
}

define internal i64 @wavecheck.pick(i32 %dim, i32 %x, i32 %y, i32 %z) alwaysinline {
  %is.x = icmp eq i32 %dim, 0
  %is.y = icmp eq i32 %dim, 1
  %yz = select i1 %is.y, i32 %y, i32 %z
  %xyz = select i1 %is.x, i32 %x, i32 %yz
  %wide = zext i32 %xyz to i64
  %result = call i64 @wavecheck.within(i32 %dim, i64 %wide, i64 0)
  ret i64 %result
}

define internal i64 @_Z12get_local_idj(i32 %dim) alwaysinline {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workitem.id.z()
  %id = call i64 @wavecheck.pick(i32 %dim, i32 %x, i32 %y, i32 %z)
  ret i64 %id
}

define internal i64 @_Z12get_group_idj(i32 %dim) alwaysinline {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %id = call i64 @wavecheck.pick(i32 %dim, i32 %x, i32 %y, i32 %z)
  ret i64 %id
}

define internal i64 @_Z14get_local_sizej(i32 %dim) alwaysinline {
  %base = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %array = getelementptr i8, ptr addrspace(4) %base, i64 4
  %index = call i32 @llvm.umin.i32(i32 %dim, i32 2)
  %at = getelementptr i16, ptr addrspace(4) %array, i32 %index
  %value = load i16, ptr addrspace(4) %at
  %wide = zext i16 %value to i64
  %result = call i64 @wavecheck.within(i32 %dim, i64 %wide, i64 1)
  ret i64 %result
}

define internal i64 @_Z15get_global_sizej(i32 %dim) alwaysinline {
  %base = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %array = getelementptr i8, ptr addrspace(4) %base, i64 12
  %index = call i32 @llvm.umin.i32(i32 %dim, i32 2)
  %at = getelementptr i32, ptr addrspace(4) %array, i32 %index
  %value = load i32, ptr addrspace(4) %at
  %wide = zext i32 %value to i64
  %result = call i64 @wavecheck.within(i32 %dim, i64 %wide, i64 1)
  ret i64 %result
}

define internal i64 @_Z17get_global_offsetj(i32 %dim) alwaysinline {
  %base = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %array = getelementptr i8, ptr addrspace(4) %base, i64 $OFFSETS
  %index = call i32 @llvm.umin.i32(i32 %dim, i32 2)
  %at = getelementptr i64, ptr addrspace(4) %array, i32 %index
  %value = load i64, ptr addrspace(4) %at
  %result = call i64 @wavecheck.within(i32 %dim, i64 %value, i64 0)
  ret i64 %result
}

define internal i64 @_Z23get_enqueued_local_sizej(i32 %dim) alwaysinline {
  %size = call i64 @_Z14get_local_sizej(i32 %dim)
  ret i64 %size
}

define internal i64 @_Z14get_num_groupsj(i32 %dim) alwaysinline {
  %all = call i64 @_Z15get_global_sizej(i32 %dim)
  %each = call i64 @_Z14get_local_sizej(i32 %dim)
  %count = udiv i64 %all, %each
  ret i64 %count
}

define internal i64 @wavecheck.id.from.zero(i32 %dim) alwaysinline {
  %group = call i64 @_Z12get_group_idj(i32 %dim)
  %size = call i64 @_Z14get_local_sizej(i32 %dim)
  %item = call i64 @_Z12get_local_idj(i32 %dim)
  %first = mul i64 %group, %size
  %id = add i64 %first, %item
  ret i64 %id
}

define internal i64 @_Z13get_global_idj(i32 %dim) alwaysinline {
  %from.zero = call i64 @wavecheck.id.from.zero(i32 %dim)
  %offset = call i64 @_Z17get_global_offsetj(i32 %dim)
  %id = add i64 %from.zero, %offset
  ret i64 %id
}

define internal i64 @_Z19get_local_linear_idv() alwaysinline {
  %x = call i64 @_Z12get_local_idj(i32 0)
  %y = call i64 @_Z12get_local_idj(i32 1)
  %z = call i64 @_Z12get_local_idj(i32 2)
  %width = call i64 @_Z14get_local_sizej(i32 0)
  %height = call i64 @_Z14get_local_sizej(i32 1)
  %plane = mul i64 %z, %height
  %row = add i64 %plane, %y
  %first = mul i64 %row, %width
  %id = add i64 %first, %x
  ret i64 %id
}

define internal i64 @_Z20get_global_linear_idv() alwaysinline {
  %x = call i64 @wavecheck.id.from.zero(i32 0)
  %y = call i64 @wavecheck.id.from.zero(i32 1)
  %z = call i64 @wavecheck.id.from.zero(i32 2)
  %width = call i64 @_Z15get_global_sizej(i32 0)
  %height = call i64 @_Z15get_global_sizej(i32 1)
  %plane = mul i64 %z, %height
  %row = add i64 %plane, %y
  %first = mul i64 %row, %width
  %id = add i64 %first, %x
  ret i64 %id
}

define internal i32 @_Z12get_work_dimv() alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %at = getelementptr i8, ptr addrspace(4) %packet, i64 2
  %setup = load i16, ptr addrspace(4) %at
  %dimensions = and i16 %setup, 3
  %wide = zext i16 %dimensions to i32
  ret i32 %wide
}

define internal void @_Z7barrierj(i32 %flags) alwaysinline convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define internal void @_Z18work_group_barrierj(i32 %flags) alwaysinline convergent {
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  ret void
}

define internal void @_Z18work_group_barrierj12memory_scope(i32 %flags, i32 %scope) alwaysinline convergent {
  fence syncscope("agent") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("agent") acquire
  ret void
}

define internal void @_Z9mem_fencej(i32 %flags) alwaysinline {
  fence syncscope("workgroup") acq_rel
  ret void
}

define internal void @_Z14read_mem_fencej(i32 %flags) alwaysinline {
  fence syncscope("workgroup") acquire
  ret void
}

define internal void @_Z15write_mem_fencej(i32 %flags) alwaysinline {
  fence syncscope("workgroup") release
  ret void
}
