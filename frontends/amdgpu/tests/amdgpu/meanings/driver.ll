; Puts each lane's state in registers and memory, calls one case, and writes the state back. state.rs has the layout.
; Before the call v[56:57] is the address of the lane's global cell and v55 its offset in the buffer at s[36:37], v58 is
; the address of its LDS cell and v59 of its private one, and v62 is the address of 1 KiB of spare LDS for the wave.

@cells = internal addrspace(3) global [64 x <32 x i32>] poison, align 16
@spare = internal addrspace(3) global [2 x [1024 x i8]] poison, align 16

define amdgpu_kernel void @driver(ptr addrspace(1) %states, i64 %case) "amdgpu-flat-work-group-size"="64,64" {
  %private = alloca <32 x i32>, align 16, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %start = mul i32 %id, 1024
  %a.at = getelementptr i8, ptr addrspace(1) %states, i32 %start
  %b.at = getelementptr i8, ptr addrspace(1) %a.at, i32 128
  %c.at = getelementptr i8, ptr addrspace(1) %a.at, i32 256
  %d.at = getelementptr i8, ptr addrspace(1) %a.at, i32 384
  %global = getelementptr i8, ptr addrspace(1) %a.at, i32 512
  %lds.at = getelementptr i8, ptr addrspace(1) %a.at, i32 640
  %private.at = getelementptr i8, ptr addrspace(1) %a.at, i32 768
  %flags.at = getelementptr i8, ptr addrspace(1) %a.at, i32 896
  %offset = add i32 %start, 512
  %lds = getelementptr <32 x i32>, ptr addrspace(3) @cells, i32 %id
  %wave = udiv i32 %id, $lanes
  %spare = getelementptr [1024 x i8], ptr addrspace(3) @spare, i32 %wave

  call void @llvm.memcpy.inline(ptr addrspace(3) align 16 %lds, ptr addrspace(1) align 16 %lds.at, i32 128, i1 false)
  call void @llvm.memcpy.inline(ptr addrspace(5) align 16 %private, ptr addrspace(1) align 16 %private.at, i32 128, i1 false)
  %a = load <32 x i32>, ptr addrspace(1) %a.at
  %b = load <16 x i32>, ptr addrspace(1) %b.at
  %c = load <4 x i32>, ptr addrspace(1) %c.at
  %d = load <32 x i32>, ptr addrspace(1) %d.at
  %flags = load <2 x i32>, ptr addrspace(1) %flags.at
  %after = call { <32 x i32>, <16 x i32>, <4 x i32>, <32 x i32>, <2 x i32> } asm sideeffect "
    s_mov_b32 s38, -1
    s_mov_b32 s39, $buffer_flags
    v_cmp_ne_u32 $vcc, 0, v60
    v_cmp_ne_u32 $mask, 0, v61
    s_mov_$b $exec, $mask
    s_mov_b32 m0, -1
    s_swappc_b64 s[40:41], s[48:49]
    s_mov_b32 m0, -1
    s_mov_$b $mask, $exec
    s_mov_$b $exec, -1
    v_cndmask_b32 v60, 0, 1, $vcc
    v_cndmask_b32 v61, 0, 1, $mask",
    "={v[0:31]},={v[32:47]},={v[48:51]},={v[64:95]},={v[60:61]},0,1,2,3,4,{v[56:57]},{v55},{v58},{v59},{v62},{s[36:37]},{s[48:49]},~{v[96:111]},~{s[4:7]},~{s[8:15]},~{s[16:31]},~{s[38:39]},~{s[40:47]},~{s[52:55]},~{vcc},~{scc},~{memory}"
    (<32 x i32> %a, <16 x i32> %b, <4 x i32> %c, <32 x i32> %d, <2 x i32> %flags, ptr addrspace(1) %global, i32 %offset,
     ptr addrspace(3) %lds, ptr addrspace(5) %private, ptr addrspace(3) %spare, ptr addrspace(1) %states, i64 %case)
  %a.after = extractvalue { <32 x i32>, <16 x i32>, <4 x i32>, <32 x i32>, <2 x i32> } %after, 0
  %b.after = extractvalue { <32 x i32>, <16 x i32>, <4 x i32>, <32 x i32>, <2 x i32> } %after, 1
  %c.after = extractvalue { <32 x i32>, <16 x i32>, <4 x i32>, <32 x i32>, <2 x i32> } %after, 2
  %d.after = extractvalue { <32 x i32>, <16 x i32>, <4 x i32>, <32 x i32>, <2 x i32> } %after, 3
  %flags.after = extractvalue { <32 x i32>, <16 x i32>, <4 x i32>, <32 x i32>, <2 x i32> } %after, 4
  store <32 x i32> %a.after, ptr addrspace(1) %a.at
  store <16 x i32> %b.after, ptr addrspace(1) %b.at
  store <4 x i32> %c.after, ptr addrspace(1) %c.at
  store <32 x i32> %d.after, ptr addrspace(1) %d.at
  store <2 x i32> %flags.after, ptr addrspace(1) %flags.at
  call void @llvm.memcpy.inline(ptr addrspace(1) align 16 %lds.at, ptr addrspace(3) align 16 %lds, i32 128, i1 false)
  call void @llvm.memcpy.inline(ptr addrspace(1) align 16 %private.at, ptr addrspace(5) align 16 %private, i32 128, i1 false)
  ret void
}
