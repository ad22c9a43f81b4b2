//! Catching a pass on machine IR that leaves undone what it alone must do, or leaves code that is not whole.

use std::path::{Path, PathBuf};

use wavecheck_llvm_ir::{Module, Value};
use wavecheck_llvm_mir::{File, unset_argument};
use wavecheck_session::{Built, Kind};
use wavecheck_toolchain::{Compiled, Job, Target};

use crate::culprit::Culprit;
use crate::lab::{self, Oracle};
use crate::passes::stderr_of;
use crate::subject::Subject;
use crate::survey;

const WAITS: &str = "si-insert-waitcnts";
const HAZARDS: &str = "post-RA-hazard-rec";
/// The last pass that changes instructions.
const LAST: &str = "branch-relaxation";

/// A proven pass to take the place of a `suspect`.
pub fn broken(subject: &Subject, oracle: &Oracle, suspect: &Culprit) -> Option<Culprit> {
    match oracle.symptom.kind {
        Kind::MissingWait => dropped_wait(subject, oracle),
        // What an optional pass brings in is some other bug.
        Kind::Mismatch | Kind::OutOfBounds | Kind::UndefinedValue if !suspect.skippable => lost_argument(subject),
        _ => None,
    }
}

fn start(subject: &Subject) -> Option<(Job<'_>, PathBuf)> {
    matches!(subject.build.target, Target::Amdgpu(_)).then(|| subject.start().ok())?
}

fn stopped(job: &Job, input: &Path, flag: &str) -> Option<String> {
    job.codegen(input, &[flag]).ok()?.text().ok()
}

/// A fence becomes a *soft* wait, which the pass may drop if it sees nothing to wait for. So if the code is right when
/// those are made hard, the wait was there and that pass dropped it.
fn dropped_wait(subject: &Subject, oracle: &Oracle) -> Option<Culprit> {
    let (job, input) = start(subject)?;
    let soft = stopped(&job, &input, &format!("-stop-before={WAITS}"))?;
    let judge = |text: &str| {
        let object = job.codegen(&job.write("mir", text).ok()?, &[&format!("-start-before={WAITS}")]).ok()?;
        let compiled = Compiled { bytes: object.bytes().ok()?, latitude: Default::default(), stderr: String::new() };
        Some(oracle.judge(&subject.build, Ok(Built::Binary(compiled))))
    };
    let evidence = "The wait is in the code that goes into it, as a soft one that it may drop if it is needless. \
        With every soft wait made hard, the finding is gone.";
    (judge(&soft)?.is_wrong() && judge(&soft.replace("CNT_soft ", "CNT "))?.is_right())
        .then(|| Culprit::caught(WAITS, evidence.into()))
}

/// Whether IR has instructions of the user's own, which the compiler need not keep apart.
pub fn has_assembly(ir: &str) -> bool {
    let is_code = |callee: &Value| matches!(callee, Value::Asm(asm) if !asm.is_only_comments());
    Module::read(ir).ok().is_none_or(|module| module.calls().any(|call| is_code(&call.callee)))
}

/// Before gfx12 one pass must keep every hazard apart. Since then three share that, and a flag that makes one of them
/// cautious shows whose a hazard is.
pub fn hazard(subject: &Subject, oracle: &Oracle) -> Option<Culprit> {
    let Subject { ir, build } = subject;
    let (Kind::Hazard, Target::Amdgpu(gpu), false) = (oracle.symptom.kind, &build.target, has_assembly(ir)) else {
        return None;
    };
    let cures = |flag: &str| oracle.judge_ir(ir, &lab::with_llc_args(build, &[flag])).is_right();
    let cautious = [(HAZARDS, "-amdgpu-snop-padding=16"), (WAITS, "-amdgpu-waitcnt-forcezero")];
    let (pass, duty) = match gpu.generation() {
        ..12 => (HAZARDS, "It alone must keep such instructions apart.".into()),
        _ => cautious
            .into_iter()
            .find(|(_, flag)| cures(flag))
            .map(|(pass, flag)| (pass, format!("With `{flag}` it keeps the two apart.")))?,
    };
    let (job, input) = start(subject)?;
    let [own, last] = [pass, LAST].map(|pass| {
        let file = File::read(&stopped(&job, &input, &format!("-stop-after={pass}"))?);
        let opcodes = file.documents.iter().flat_map(|it| it.body().instructions).map(|it| it.opcode);
        Some(Vec::from_iter(opcodes.filter(|it| ["V_", "S_NOP", "S_WAIT"].iter().any(|start| it.starts_with(start)))))
    });
    let mut later = last?.into_iter();
    own?.into_iter().all(|opcode| later.any(|it| it == opcode)).then(|| {
        Culprit::caught(pass, format!("{duty} No later pass drops a wait or a vector instruction, so the code that comes out of it has the hazard."))
    })
}

/// A selector must give a caller and its callee the same registers.
fn lost_argument(subject: &Subject) -> Option<Culprit> {
    let (job, input) = start(subject)?;
    let pass = if survey::uses_global_isel(&subject.build) { "irtranslator" } else { "amdgpu-isel" };
    let file = File::read(&stopped(&job, &input, &format!("-stop-after={pass}"))?);
    let (caller, callee, register) = unset_argument(&file)?;
    let evidence = format!(
        "In the code that comes out of it, `{callee}` takes an argument from `{register}`, which the call in `{caller}` does not set."
    );
    Some(Culprit { function: Some(callee), ..Culprit::caught(pass, evidence) })
}

const VERIFY: &str = "-verify-machineinstrs";

/// The first pass after which LLVM's own verifier refuses the code.
pub fn first_to_spoil(job: &Job, input: &Path, flags: &[&str]) -> Option<String> {
    let stderr = stderr_of(job.codegen(input, &[flags, &[VERIFY, "-print-after-all"]].concat())).ok()?;
    let header = stderr.split_once("*** Bad machine code")?.0.rsplit_once("*** IR Dump After ")?.1.lines().next()?;
    Some(header.rsplit_once('(')?.1.split_once(')')?.0.into())
}

/// Whether that is `pass` at the second of two limits, and no pass at the first.
pub fn spoils_code(job: &Job, input: &Path, pass: &str, [without, with]: &[String; 2]) -> bool {
    job.codegen(input, &[without, VERIFY]).is_ok() && first_to_spoil(job, input, &[with]).is_some_and(|it| it == pass)
}
