; One kernel in SPIR's dialect serves every 64-bit target unedited: OpenCL's ids and barrier, and private, constant, local
; and generic pointers.
; RUN: wavecheck cross %s --target spirv64,amdgcnspirv,gfx906,gfx1100 --opt O0,O2
;
; BUFFER: out u32[8]
; LAUNCH: mix<<<2, 4>>>(out)
; EXPECT: out == [3, 3, 1, 7, 7, 3, 5, 7]

target triple = "spirv64-unknown-unknown"

@table = internal addrspace(2) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]
@tile = internal addrspace(3) global [4 x i32] poison

declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func i64 @_Z12get_local_idj(i32)
declare spir_func void @_Z7barrierj(i32) convergent

define spir_kernel void @mix(ptr addrspace(1) %out) {
  %own = alloca i32
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %i = call spir_func i64 @_Z12get_local_idj(i32 0)
  %narrow = trunc i64 %id to i32
  %tile.at = getelementptr [4 x i32], ptr addrspace(3) @tile, i64 0, i64 %i
  store i32 %narrow, ptr addrspace(3) %tile.at
  %table.at = getelementptr [4 x i32], ptr addrspace(2) @table, i64 0, i64 %i
  %prime = load i32, ptr addrspace(2) %table.at
  store i32 %prime, ptr %own
  call spir_func void @_Z7barrierj(i32 1)

  %j = sub i64 3, %i
  %mirror.at = getelementptr [4 x i32], ptr addrspace(3) @tile, i64 0, i64 %j
  %mirror = addrspacecast ptr addrspace(3) %mirror.at to ptr addrspace(4)
  %mine = addrspacecast ptr %own to ptr addrspace(4)
  %odd = trunc i64 %i to i1
  %generic = select i1 %odd, ptr addrspace(4) %mine, ptr addrspace(4) %mirror
  %value = load i32, ptr addrspace(4) %generic
  %out.at = getelementptr i32, ptr addrspace(1) %out, i64 %id
  store i32 %value, ptr addrspace(1) %out.at
  ret void
}
