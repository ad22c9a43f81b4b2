; A little of everything that LLVM 22 takes, some of it as only people write it.
source_filename = "a \22b\22.c"
target datalayout = "e-p:64:64-i64:64"
module asm "; nothing"

%pair = type { i8, %"inner type" }
%"inner type" = type <{ half, [2 x ptr addrspace(3)] }>
%hidden = type opaque
$once = comdat any

@0 = private unnamed_addr addrspace(4) constant [4 x i8] c"a\0A\\\00", align 1
@"two words" = weak_odr dso_local thread_local(initialexec) global %pair { i8 -1, %"inner type" zeroinitializer }, section "s", comdat($once), !note !0
@outside = external addrspace(1) externally_initialized global [0 x i32], align 4 #0
@floats = global { half, bfloat, float, float, double, fp128, x86_fp80, ppc_fp128 } { half 1.5, bfloat 0xR7FC1, float 0x7FF0000020000000, float -0.0, double 1.0e-3, fp128 0xL00000000000000013FFF000000000000, x86_fp80 0xK3FFF8000000000000000, ppc_fp128 0xM3FF00000000000000000000000000001 }
@wide = global <2 x i129> <i129 u0x1FFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF0, i129 -3>
@inside = global ptr getelementptr inbounds inrange(-1, 4) (i8, ptr @floats, i64 sub (i64 ptrtoint (ptr @wide to i64), i64 1))
@other = internal alias i8, getelementptr (i8, ptr @floats, i32 2)

declare !note !0 noundef range(i32 -1, 8) i32 @outer(ptr byval(%pair) align 8, float nofpclass(nan ninf), ...) addrspace(0) memory(argmem: read) "key"="va\6Cue"
declare target("spirv.Image", void, 1, 0) @image(<vscale x 2 x i32>)
declare i32 @unwinder(...)

define internal fastcc <2 x i32> @once(i32, <2 x i32> %"a b", ptr %p) unnamed_addr #0 comdat align 16 personality ptr @unwinder !dbg !5 {
  add nuw nsw i32 %0, 1
    #dbg_value(!DIArgList(i32 %2, i32 %0), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !8)
  %slot = alloca %pair, i32 2, align 8, addrspace(5), !note !{}
  %9 = icmp samesign ult i32 %2, 7
  br i1 %9, label %fast, label %"12"
fast: %f = uitofp nneg i32 %2 to float
  %g = fmul fast float %f, 0x3FB99999A0000000, !fpmath !{float 2.5}
  %less = fcmp nnan olt float %g, 2.0
  %h = select nsz i1 %less, float %f, float %g
  %old = atomicrmw volatile fmax ptr %p, float %h syncscope("agent") acq_rel, align 4
  %swapped = cmpxchg weak ptr %p, i32 1, i32 %2 seq_cst monotonic
  %seen = extractvalue { i32, i1 } %swapped, 0
  %again = insertvalue { i32, i1 } %swapped, i1 true, 1
  fence syncscope("workgroup") release
  store atomic volatile i32 %seen, ptr %p release, align 4
  switch i32 %seen, label %"12" [
    i32 1, label %throws
    i32 2, label %"12"
  ]
throws:
  invoke i32 (ptr, float, ...) @outer(ptr byval(%pair) align 8 null, float 1.0, i8 signext 3) to label %"12" unwind label %caught
caught:
  %pad = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  resume { ptr, i32 } %pad
"12":
  %v = phi <2 x i32> [ splat (i32 3), %1 ], [ %"a b", %fast ], [ %"a b", %fast ], [ <i32 undef, i32 poison>, %throws ]
  %w = shufflevector <2 x i32> %v, <2 x i32> poison, <2 x i32> zeroinitializer
  %each = getelementptr nusw nuw %pair, ptr %p, <2 x i32> %w, i32 1
  %x = load atomic i32, ptr %p unordered, align 4, !range !1
  %y = tail call i32 asm sideeffect "v_mov_b32 $0, $1\0A", "=v,v"(i32 %x) #0 [ "deopt"(i32 1) ]
  %z = freeze i32 %y
  %r = insertelement <2 x i32> %w, i32 %z, i8 1
  callbr void asm "", "!i"() to label %end [label %end]
end:
  ret <2 x i32> %r, !dbg !8
}

attributes #0 = { nounwind alignstack=8 "denormal-fp-math-f32"="preserve-sign,ieee" "bare" }

!llvm.module.flags = !{!2}
!llvm.dbg.cu = !{!3}
!0 = distinct !{!0, !"text", null, ptr @wide}
!1 = !{i32 0, i32 10}
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DICompileUnit(language: DW_LANG_C99, file: !4, emissionKind: FullDebug)
!4 = !DIFile(filename: "a, (b.c", directory: "/")
!5 = distinct !DISubprogram(name: "once", file: !4, unit: !3, type: !6, ; a comment
                            spFlags: DISPFlagDefinition | DISPFlagOptimized)
!6 = !DISubroutineType(types: !{null})
!7 = !DILocalVariable(name: "x", scope: !5)
!8 = !DILocation(line: 41, scope: !5)
