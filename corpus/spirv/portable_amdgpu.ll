; One kernel in AMDGPU's dialect serves every target unedited: ids, a barrier, the dispatch packet, the hidden arguments,
; and private, constant, shared, dynamic shared and flat pointers.
; RUN: wavecheck cross %s --target spirv64,spirv32,amdgcnspirv,gfx906,gfx1100 --opt O0,O2
; The text that llc prints runs too.
; RUN: wavecheck compile %s --target spirv64 --llc-arg=-filetype=asm -o %t.spvasm
; RUN: wavecheck run %t.spvasm --plan %s
;
; Work-item i of group g gives table[i] + 10 * (3 - i) + (i is odd ? 100 * g : 1000 * (3 - i)) + 4 * 2.
; BUFFER: out u32[8]
; LAUNCH: mix<<<2, 4, 16>>>(out)
; EXPECT: out == [3040, 31, 1023, 15, 3040, 131, 1023, 115]

@table = internal addrspace(4) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]
@tile = internal addrspace(3) global [4 x i32] poison
@dynamic = external addrspace(3) global [0 x i32]

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i1 @llvm.amdgcn.is.shared(ptr)
declare void @llvm.amdgcn.s.barrier()
declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()

define internal i32 @follow(ptr %anywhere) noinline {
  %value = load i32, ptr %anywhere
  ret i32 %value
}

define amdgpu_kernel void @mix(ptr addrspace(1) %out) {
  %own = alloca [4 x i32], addrspace(5)
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %g = call i32 @llvm.amdgcn.workgroup.id.x()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %width.at = getelementptr i8, ptr addrspace(4) %packet, i64 4
  %width16 = load i16, ptr addrspace(4) %width.at
  %width = zext i16 %width16 to i32
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %groups = load i32, ptr addrspace(4) %hidden

  %tens = mul i32 %i, 10
  %tile.at = getelementptr [4 x i32], ptr addrspace(3) @tile, i32 0, i32 %i
  store i32 %tens, ptr addrspace(3) %tile.at
  %thousands = mul i32 %i, 1000
  %dynamic.at = getelementptr [0 x i32], ptr addrspace(3) @dynamic, i32 0, i32 %i
  store i32 %thousands, ptr addrspace(3) %dynamic.at
  %hundreds = mul i32 %g, 100
  %own.at = getelementptr [4 x i32], ptr addrspace(5) %own, i32 0, i32 %i
  store i32 %hundreds, ptr addrspace(5) %own.at
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire

  %j = sub i32 3, %i
  %table.at = getelementptr [4 x i32], ptr addrspace(4) @table, i32 0, i32 %i
  %prime = load i32, ptr addrspace(4) %table.at
  %mirror.at = getelementptr [4 x i32], ptr addrspace(3) @tile, i32 0, i32 %j
  %mirror = load i32, ptr addrspace(3) %mirror.at
  %far.at = getelementptr [0 x i32], ptr addrspace(3) @dynamic, i32 0, i32 %j
  %far.flat = addrspacecast ptr addrspace(3) %far.at to ptr
  %own.flat = addrspacecast ptr addrspace(5) %own.at to ptr
  %odd = trunc i32 %i to i1
  %flat = select i1 %odd, ptr %own.flat, ptr %far.flat
  %is.shared = call i1 @llvm.amdgcn.is.shared(ptr %flat)
  %again = select i1 %is.shared, ptr %far.flat, ptr %own.flat
  %either = call i32 @follow(ptr %again)

  %all = mul i32 %width, %groups
  %sum1 = add i32 %prime, %mirror
  %sum2 = add i32 %sum1, %either
  %sum = add i32 %sum2, %all
  %first = mul i32 %g, %width
  %index = add i32 %first, %i
  %out.at = getelementptr i32, ptr addrspace(1) %out, i32 %index
  store i32 %sum, ptr addrspace(1) %out.at
  ret void
}
