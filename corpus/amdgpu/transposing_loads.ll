; The instructions and the reference each say in their own way where a transposing load puts its elements, and must agree.
;
; REQUIRES: llvm-22+
; DEFINE: %{cpu} = gfx950
; DEFINE: %{load} =
; DEFINE: %{type} = <2 x i32>
; DEFINE: %{from} = addrspace(3) %%shared
; DEFINE: %{run} = sed 's/@LOAD(FROM)/@llvm.amdgcn.%{load}(ptr %{from})/; s/TYPE/%{type}/' %s > %t.ll && \
; DEFINE:   wavecheck cross %t.ll --target %{cpu} | FileCheck %s
; CHECK: pass: {{.*}} {{[1-9][0-9]+}} values compared with the reference;
;
; REDEFINE: %{load} = ds.read.tr4.b64
; RUN: %{run}
; REDEFINE: %{load} = ds.read.tr8.b64
; RUN: %{run}
; REDEFINE: %{type} = <3 x i32>
; REDEFINE: %{load} = ds.read.tr6.b96
; RUN: %{run}
; REDEFINE: %{type} = <4 x i16>
; REDEFINE: %{load} = ds.read.tr16.b64
; RUN: %{run}
; REDEFINE: %{cpu} = gfx1250
; REDEFINE: %{type} = <2 x i32>
; REDEFINE: %{load} = ds.load.tr4.b64
; RUN: %{run}
; REDEFINE: %{load} = ds.load.tr8.b64
; RUN: %{run}
; REDEFINE: %{type} = <3 x i32>
; REDEFINE: %{load} = ds.load.tr6.b96
; RUN: %{run}
; REDEFINE: %{type} = <8 x i16>
; REDEFINE: %{load} = ds.load.tr16.b128
; RUN: %{run}
; REDEFINE: %{from} = addrspace(1) %%global
; REDEFINE: %{load} = global.load.tr.b128
; RUN: %{run}
; REDEFINE: %{type} = <3 x i32>
; REDEFINE: %{load} = global.load.tr6.b96
; RUN: %{run}
; REDEFINE: %{type} = <2 x i32>
; REDEFINE: %{load} = global.load.tr4.b64
; RUN: %{run}
; REDEFINE: %{cpu} = gfx1201
; REDEFINE: %{load} = global.load.tr.b64
; RUN: %{run}
;
; BUFFER: in u32[256] = random(1)
; BUFFER: out u32[256] = 0
; LAUNCH: transpose<<<1, 64>>>(in, out)

@rows = internal addrspace(3) global [64 x <4 x i32>] poison

define amdgpu_kernel void @transpose(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %global = getelementptr <4 x i32>, ptr addrspace(1) %in, i32 %id
  %shared = getelementptr <4 x i32>, ptr addrspace(3) @rows, i32 %id
  %row = load <4 x i32>, ptr addrspace(1) %global
  store <4 x i32> %row, ptr addrspace(3) %shared
  %column = call TYPE @LOAD(FROM)
  %to = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 %id
  store TYPE %column, ptr addrspace(1) %to
  ret void
}
