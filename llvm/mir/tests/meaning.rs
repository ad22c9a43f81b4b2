//! Listings as LLVM 22 prints them, cut down.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wavecheck_llvm_ir::Module;
use wavecheck_llvm_mir::{File, Flow, Function, Latitude, Surroundings, is_emitted_as, keeps_types, lift};

const SELECTED: &str = "bb.0 (%ir-block.0):
  liveins: $vgpr0, $sgpr8_sgpr9
  %6:sgpr_64(p4) = COPY $sgpr8_sgpr9
  %1:sreg_32 = S_MOV_B32 2
  %2:vgpr_32 = nuw V_LSHLREV_B32_e64 killed %1:sreg_32, $vgpr0, implicit $exec
  %3:vreg_64 = REG_SEQUENCE %2:vgpr_32, %subreg.sub0, %6.sub1:sgpr_64, %subreg.sub1
  GLOBAL_STORE_BYTE %3:vreg_64, %2:vgpr_32, 0, 0, implicit $exec :: (store (s8) into %ir.to, addrspace 1)
  S_ENDPGM 0
";

const ALLOCATED: &str = "0B\tbb.0 (%ir-block.0):
16B\t  renamable $sgpr4 = S_MOV_B32 2
  renamable $vgpr1 = V_LSHLREV_B32_e64 killed $sgpr4, $vgpr0, implicit $exec
  $vgpr2 = V_MOV_B32_e32 $sgpr9, implicit $exec, implicit $exec
  S_WAITCNT 3952
  GLOBAL_STORE_BYTE $vgpr1_vgpr2, killed renamable $vgpr1, 0, 0, implicit $exec
  S_ENDPGM 0
";

const GENERIC: &str = "--- |
  target triple = \"amdgcn-amd-amdhsa\"
  define amdgpu_kernel void @k(ptr addrspace(1) %out) {
    ret void
  }
...
---
name: k
machineFunctionInfo:
  argumentInfo:
    kernargSegmentPtr: { reg: '$sgpr4_sgpr5' }
    workItemIDX:     { reg: '$vgpr0', mask: 1023 }
  mode:
    ieee: false
body: |
  bb.1:
    %0:sgpr(p4) = COPY $sgpr4_sgpr5
    %1:vgpr(s32) = COPY $vgpr0
    %2:sgpr(p1) = G_LOAD %0(p4) :: (load (p1), addrspace 4)
    %3:vgpr(s16), %4:vgpr(s16) = G_UNMERGE_VALUES %1(s32)
    %5:vgpr(<2 x s16>) = G_BUILD_VECTOR %4(s16), %3(s16)
    %6:vgpr(s32) = G_SEXT_INREG %1, 7
    G_STORE %5(<2 x s16>), %2(p1) :: (store (<2 x s16>), addrspace 1)
...
";

fn is_kept(later: &str) -> bool {
    let [old, new] = [SELECTED, later].map(|text| Flow::of(&Function::read(text)));
    new.is_some_and(|new| old.unwrap().is_kept_by(&new))
}

fn lifted(text: &str) -> Option<Module> {
    let file = File::read(text);
    let (module, document) = (Module::read(file.ir.as_deref()?).ok()?, file.documents.first()?);
    lift(&document.body(), &Surroundings { module: &module, inputs: &document.inputs(), garbage: 0xff })
}

#[test]
fn copies_and_waits_keep_a_flow_and_nothing_else_does() {
    assert!(is_kept(ALLOCATED));
    for (right, wrong) in [
        ("$sgpr9", "$sgpr8"),
        ("S_MOV_B32 2", "S_MOV_B32 3"),
        ("V_LSHLREV", "V_LSHRREV"),
        ("$vgpr2 = V_MOV_B32_e32 $sgpr9", "$vgpr2_lo16 = COPY $sgpr9"),
        ("S_WAITCNT 3952", "$exec = S_MOV_B64 1"),
        ("S_WAITCNT 3952", "$vgpr1 = COPY $vgpr0"),
        ("S_WAITCNT 3952", "bb.1:"),
    ] {
        assert!(!is_kept(&ALLOCATED.replace(right, wrong)), "{wrong}");
    }
}

#[test]
fn doubtful_generic_code_is_not_lifted() {
    assert!(lifted(GENERIC).is_some());
    for (sure, doubtful) in [("%6:vgpr", "%6:sgpr"), ("G_SEXT_INREG", "G_NEW"), ("= COPY $vgpr0", "= COPY $vgpr1")] {
        assert!(lifted(&GENERIC.replace(sure, doubtful)).is_none(), "{doubtful}");
    }
}

#[test]
fn a_file_gives_its_modes_and_what_it_leaves_open() {
    let document = File::read(GENERIC).documents.remove(0);
    assert_eq!((document.line, document.has_mode("ieee"), document.has_mode("dx10-clamp")), (8, false, true));
    let open = |text: &str| Latitude::of(&Function::read(text)).open;
    assert_eq!(open(SELECTED).as_deref(), Some("V_LSHLREV_B32_e64"));
    let plain = SELECTED.replace("nuw ", "");
    assert_eq!(open(&plain.replace(" into %ir.to", "")), None);
    assert_eq!(open(&plain.replace(", %6.sub1:sgpr_64, %subreg.sub1", "")).as_deref(), Some("REG_SEQUENCE"));
}

#[test]
fn a_module_must_have_the_constants_and_types_of_its_listing() {
    let listing = Function::read(
        "bb.1:\n%0:type = OpTypeInt 32, 0\n%1:iid = OpConstantI %0:type, 7\n%2:pid = OpFunctionParameter %0:type\nOpStore %2:pid, %1:iid",
    );
    let name = |opcode| {
        let names = [
            ("OpTypeInt", Some(0)),
            ("OpConstant", Some(1)),
            ("OpFunctionParameter", Some(1)),
            ("OpLabel", Some(0)),
            ("OpStore", None),
        ];
        names.get(opcode as usize).map(|&(name, result)| (name.into(), result))
    };
    let is_emitted = |constant: u32| {
        let words = [
            0,
            0,
            0,
            0,
            0,
            4 << 16,
            1,
            32,
            0,
            4 << 16 | 1,
            1,
            2,
            constant,
            3 << 16 | 2,
            1,
            3,
            2 << 16 | 3,
            4,
            3 << 16 | 4,
            3,
            2,
        ];
        is_emitted_as(&listing, &words.map(u32::to_le_bytes).concat(), name)
    };
    assert_eq!([7, 8].map(is_emitted), [true, false]);
    let keeps = |ty| keeps_types(&Function::read(&format!("bb.1:\n%1:iid({ty}) = G_CONSTANT i32 7")), &listing);
    assert_eq!(["s32", "s8"].map(keeps), [true, false]);
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_text_never_panics(which in 0..3usize, at in 0..900usize, cut in 0..12usize, piece in "[-=%$(),:.<>_a-z0-9 é\n\t]{0,6}") {
        let whole = [SELECTED, ALLOCATED, GENERIC][which];
        let at = at % whole.len();
        let text = format!("{}{piece}{}", &whole[..at], &whole[whole.len().min(at + cut)..]);
        let function = Function::read(&text);
        let _ = (Flow::of(&function), Latitude::of(&function), function.results(), keeps_types(&function, &function));
        let _ = (lifted(&text), is_emitted_as(&function, text.as_bytes(), |_| Some(("OpStore".into(), Some(1)))));
        File::read(&text).documents.into_iter().for_each(|document| drop(document.with_end()));
    }
}
