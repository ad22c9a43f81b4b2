//! Each way for an instruction to go wrong must show when sanitized IR runs, and its nearest sound case must not.
//! The edges are those of LLVM's Language Reference.

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use wavecheck_plan::{Plan, Syntax};
use wavecheck_session::{Built, Kind, Script, Settings, verify};
use wavecheck_toolchain::{Build, Language, Latitude, Llvm, Opt, Options, Source};
use wavecheck_triage::sanitize::{Hazard, Treatment, sanitize};

/// An instruction over `%a` and `%b`, a sound pair of values for them, and an unsound one. `%f` and `%g` have the same
/// bits as floats, `%v` is `<%a, %b>`, and `%p` points `%a` bytes into a buffer of eight.
const ROWS: [(&str, &str, &str); 37] = [
    ("add nsw i32 %a, %b", "0x7ffffffe, 1", "0x7fffffff, 1"),
    ("add nsw i32 %a, %b", "-1, 0x80000001", "-1, 0x80000000"),
    ("add nuw i32 %a, %b", "-2, 1", "-1, 1"),
    ("sub nsw i32 %a, %b", "-1, 0x80000000", "0, 0x80000000"),
    ("sub nuw i32 %a, %b", "1, 1", "1, 2"),
    ("mul nsw i32 %a, %b", "-65536, 32768", "65536, 32768"),
    ("mul nuw i32 %a, %b", "65536, 65535", "65536, 65536"),
    ("shl i32 %a, %b", "1, 31", "1, 32"),
    ("shl nuw i32 %a, %b", "1, 31", "2, 31"),
    ("shl nsw i32 %a, %b", "-1, 31", "1, 31"),
    ("ashr <2 x i32> <i32 1, i32 2>, %v", "31, 31", "31, -1"),
    ("lshr exact i32 %a, %b", "8, 3", "12, 3"),
    ("sdiv exact i32 %a, %b", "-9, 3", "-10, 3"),
    ("or disjoint i32 %a, %b", "5, 2", "5, 4"),
    ("zext nneg i32 %a to i64", "0x7fffffff, 0", "-1, 0"),
    ("trunc nuw i32 %a to i8", "255, 0", "256, 0"),
    ("trunc nsw i32 %a to i8", "-128, 0", "128, 0"),
    ("icmp samesign ult i32 %a, %b", "-1, -2", "-1, 0"),
    ("urem i32 %a, %b", "0, 1", "1, 0"),
    ("srem i32 %a, %b", "0x80000001, -1", "0x80000000, -1"),
    ("fptosi float %f to i8", "-128.9, 0", "-129.0, 0"),
    ("fptosi float %f to i32", "-2147483648.0, 0", "2147483648.0, 0"),
    ("fptoui float %f to i8", "-0.9, 0", "-1.0, 0"),
    ("fptoui float %f to i8", "255.9, 0", "nan, 0"),
    ("fadd nnan float %f, %g", "inf, inf", "inf, -inf"),
    ("fmul ninf float %f, %g", "1e19, 1e19", "1e20, 1e20"),
    ("fcmp fast olt float %f, %g", "1.0, 2.0", "1.0, nan"),
    ("call nnan float @llvm.maxnum.f32(float %f, float noundef %g)", "1.0, 2.0", "1.0, nan"),
    ("extractelement <2 x i32> %v, i32 %a", "1, 0", "2, 0"),
    ("insertelement <2 x i32> %v, i32 poison, i32 %a", "1, 0", "2, 0"),
    ("tail call i32 @llvm.cttz.i32(i32 %a, i1 true)", "1, 0", "0, 0"),
    ("call range(i32 0, -1) i32 @llvm.abs.i32(i32 %a, i1 true)", "0x80000001, 0", "0x80000000, 0"),
    ("load i32, ptr addrspace(1) %p, align 4", "4, 0", "2, 0"),
    ("load <2 x i16>, ptr addrspace(1) %p, align 1", "4, 0", "5, 0"),
    ("store i16 0, ptr addrspace(1) %p, align 2", "2, 0", "1, 0"),
    ("call void @llvm.assume(i1 %same)", "3, 3", "3, 4"),
    ("br i1 %same, label %on, label %off\noff:\n  unreachable\non:", "3, 3", "3, 4"),
];

const OPERANDS: &str = "  %f = bitcast i32 %a to float
  %g = bitcast i32 %b to float
  %half = insertelement <2 x i32> poison, i32 %a, i32 0
  %v = insertelement <2 x i32> %half, i32 %b, i32 1
  %p = getelementptr i8, ptr addrspace(1) %out, i32 %a
  %same = icmp eq i32 %a, %b";

fn main() -> ExitCode {
    let trial = |name, test: fn(&Llvm) -> Result<(), Failed>| {
        Trial::ignorable_test(name, move || match Llvm::named("22") {
            Ok(llvm) => test(&llvm).map(|()| Completion::Completed),
            Err(_) => Ok(Completion::ignored_with("needs LLVM 22")),
        })
    };
    let trials = vec![trial("each_hazard_shows", each_hazard_shows), trial("poison_is_followed", poison_is_followed)];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn kernel(name: &str, body: &str) -> String {
    format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) %out, i32 %a, i32 %b) {{\n{OPERANDS}\n  {body}\n  ret void\n}}\n"
    )
}

fn build(llvm: &Llvm, ir: &str, tracked: Option<Hazard>) -> Result<Built, Failed> {
    let treatment = |hazard| if tracked == Some(hazard) { Treatment::Track } else { Treatment::Fault };
    let source = Source { path: "test.ll".into(), language: Language::LlvmText, text: sanitize(ir, &treatment) };
    let build = Build { llvm: llvm.clone(), target: "gfx906".parse()?, opt: Opt::O0, options: Options::default() };
    Ok(Built::compile(&source, &build)?)
}

/// The kind of the first finding.
fn run(built: &Built, steps: &str) -> Result<Option<Kind>, Failed> {
    let plan =
        Plan::parse(&format!("BUFFER: out u32[2]\n{steps}"), Path::new("plan"), Syntax::Bare)?.ok_or("no plan")?;
    let (settings, script) = (Settings::default(), Script::Plan(&plan));
    let report = verify(vec![built.clone().load("test".into(), &settings)?], script, &Latitude::default(), &settings);
    report.error.map_or(Ok(report.findings.first().map(|finding| finding.kind)), |error| Err(error.into()))
}

fn each_hazard_shows(llvm: &Llvm) -> Result<(), Failed> {
    let mut ir = String::new();
    for (index, (instruction, ..)) in ROWS.iter().enumerate() {
        let has_result = !["store", "call void", "br"].iter().any(|start| instruction.starts_with(start));
        write!(
            ir,
            "{}",
            kernel(&format!("k{index}"), &format!("{}{instruction}", if has_result { "%r = " } else { "" }))
        )?;
    }
    let built = build(llvm, &ir, None)?;
    for (index, (instruction, sound, unsound)) in ROWS.iter().enumerate() {
        for (values, expected) in [(sound, None), (unsound, Some(Kind::OutOfBounds))] {
            let found = run(&built, &format!("LAUNCH: k{index}<<<1, 1>>>(out, {values})"))?;
            if found != expected {
                return Err(format!("`{instruction}` on {values} gives {found:?}").into());
            }
        }
    }
    Ok(())
}

fn poison_is_followed(llvm: &Llvm) -> Result<(), Failed> {
    // `%x` is poison. Each row computes `%r` from it, and gives what is stored, if `%r` is not poison too.
    let rows = [
        ("%r = select i1 %same, i32 %x, i32 7", Some("7")),
        ("%r = select i1 %same, i32 7, i32 %x", None),
        ("%r = and i32 %x, 0", None),
        ("%c = icmp sgt i32 %x, %a\n  %r = select i1 %c, i32 7, i32 7", None),
        ("%y = freeze i32 %x\n  %r = and i32 %y, 0", Some("0")),
        (
            "br i1 %same, label %p1, label %p2\np1:\n  br label %j\np2:\n  br label %j\nj:\n  %r = phi i32 [ %x, %p1 ], [ 7, %p2 ]",
            Some("7"),
        ),
        (
            "br i1 %same, label %p1, label %p2\np1:\n  br label %j\np2:\n  br label %j\nj:\n  %r = phi i32 [ 7, %p1 ], [ %x, %p2 ]",
            None,
        ),
        ("%w = add nsw <2 x i32> %v, %v\n  %r = extractelement <2 x i32> %w, i32 1", Some("4")),
        // These are not followed, but come out as junk.
        ("%w = add nsw <2 x i32> %v, %v\n  %r = extractelement <2 x i32> %w, i32 0", Some("1")),
        ("%r = extractelement <2 x i32> %half, i32 1", Some("0x5a5a5a5b")),
    ];
    let body = |text| format!("%x = add nsw i32 %a, %b\n  {text}\n  store i32 %r, ptr addrspace(1) %out, align 4");
    let ir: String =
        rows.iter().enumerate().map(|(index, (text, _))| kernel(&format!("k{index}"), &body(text))).collect();
    let built = build(llvm, &ir, Some(Hazard::Flag))?;
    for (index, (text, stored)) in rows.iter().enumerate() {
        let steps =
            format!("LAUNCH: k{index}<<<1, 1>>>(out, 0x7fffffff, 2)\nEXPECT: out[0] == {}", stored.unwrap_or("0"));
        let found = run(&built, &steps)?;
        if found != stored.is_none().then_some(Kind::OutOfBounds) {
            return Err(format!("`{text}` gives {found:?}").into());
        }
    }
    Ok(())
}
