//! Following a wrong result from the end of the IR to the binary, to catch a pass that cannot be skipped.
//!
//! The reference must show that the code which goes into a pass rules out what the binary did. Then the pass is guilty if
//! the reference gets the binary's values from what comes out, or if nothing after it changes what is computed.

use wavecheck_llvm_ir::Module;
use wavecheck_llvm_mir::{self as mir, Flow, Function, Surroundings};
use wavecheck_session::{Binary, Kind};
use wavecheck_toolchain::{Build, Job};

use crate::lab::{self, Oracle, Outcome, Run};
use crate::passes::{self, Dump};
use crate::subject::Subject;
use crate::{contracts, survey};

/// What undefined bits are tried as.
const GARBAGE: [u8; 3] = [0, 0xff, 0x5a];

/// The flags for another register allocator.
pub const BASIC_ALLOCATOR: [&str; 2] = ["-sgpr-regalloc=basic", "-vgpr-regalloc=basic"];

pub enum Trail {
    Caught {
        pass: String,
        evidence: String,
        listings: [String; 2],
    },
    /// The code is right before the first of these passes, and only they change it.
    Among(Vec<String>),
}

impl Trail {
    pub fn after_inlining(mut self) -> Trail {
        if let Trail::Caught { evidence, .. } = &mut self {
            *evidence += " That is with the calls inlined, which leaves the wrong values as they were.";
        }
        self
    }
}

/// `flags` are for `llc`, and leave the finding in.
pub fn follow(Subject { ir, build }: &Subject, oracle: &Oracle, flags: &[&str]) -> Option<Trail> {
    let build = &lab::with_llc_args(build, &[flags, passes::kernel_argument_flags(build)].concat());
    let job = Job::new(build).ok()?;
    let input = job.source_to_ir(&lab::ir_source(ir), &[]).ok()?.path;
    let object = job.codegen(&input, &["-print-after-all"]).ok()?;
    let (built, (last_on_ir, dumps)) = (lab::compile_ir(ir, build).ok()?, passes::machine_dumps(&object.stderr)?);
    oracle.judge(build, Ok(built.clone())).is_wrong().then_some(())?;
    let stopped = |flag: String| Some(mir::File::read(&job.codegen(&input, &[&flag]).ok()?.text().ok()?));
    let entry = stopped(format!("-stop-before={}", last_on_ir.as_ref().unwrap_or(&dumps[0].pass)))?.ir?;
    let translated =
        survey::uses_global_isel(build).then(|| stopped(format!("-stop-after={}", dumps[0].pass))).flatten();
    let judge = Judge {
        build,
        oracle,
        wrong: lab::run(built, &oracle.plan, &oracle.settings).ok()?,
        module: Module::read(&entry).ok()?,
        inputs: translated.and_then(|file| Some(file.documents.first()?.inputs())).unwrap_or_default(),
    };

    let is_right =
        |dump: &Dump| judge.lifted(&dump.function).is_some_and(|all| all.iter().all(|ir| judge.rules_out(ir)));
    let (before, rest, mut suspects) = match dumps.iter().rposition(is_right) {
        Some(at) => (&dumps[at].text, &dumps[at..], Vec::new()),
        None if judge.rules_out(&entry) => {
            (&entry, &dumps[..], Vec::from_iter(last_on_ir.into_iter().chain([dumps[0].pass.clone()])))
        }
        None => return None,
    };
    let mut changes = rest.windows(2).filter(|pair| !computes_the_same(&pair[0].function, &pair[1].function));
    let first = if suspects.is_empty() { &changes.next()?[1] } else { &rest[0] };
    suspects.extend(suspects.is_empty().then(|| first.pass.clone()));
    let lead = "The reference runs the code that goes into it, and that rules out what the binary does.";
    let caught = |evidence: &str| Trail::Caught {
        pass: first.pass.clone(),
        evidence: format!("{lead} {evidence}"),
        listings: [before.clone(), first.text.clone()],
    };
    if suspects.len() == 1 && judge.lifted(&first.function).is_some_and(|all| all.iter().any(|ir| judge.repeats(ir))) {
        return Some(caught("From the code that comes out, it gets the very values that the binary does."));
    }
    let last = &dumps.last()?.function;
    if suspects.len() > 1 || !computes_the_same(&first.function, last) {
        if suspects.len() == 1 && contracts::first_to_spoil(&job, &input, &[]).as_ref() == Some(&first.pass) {
            return Some(caught("It passes `-verify-machineinstrs` too, and the code that comes out does not."));
        }
        suspects.extend(changes.map(|pair| pair[1].pass.clone()));
        return Some(Trail::Among(suspects)).filter(|_| first.function != *last);
    }
    let bytes = object.bytes().ok()?;
    let is_faithful = match build.target.is_spirv() {
        true => mir::keeps_types(&rest[0].function, last) && mir::is_emitted_as(last, &bytes, spirv_opcode),
        false => {
            let assembly = job.codegen(&input, &["-filetype=asm"]).and_then(|it| it.text()).ok()?;
            let again = oracle.judge_ir(ir, &lab::with_llc_args(build, &BASIC_ALLOCATOR));
            again.is_wrong() && is_encoded_as(&assembly, bytes)
        }
    };
    is_faithful.then(|| {
        caught("The binary has the very instructions that come out, on the same values: later passes only place them.")
    })
}

fn computes_the_same(before: &Function, after: &Function) -> bool {
    let is_code = |it: &&mir::Instruction| it.opcode != "OpName";
    before.blocks == after.blocks
        && before.instructions.iter().filter(is_code).eq(after.instructions.iter().filter(is_code))
        || Flow::of(before).zip(Flow::of(after)).is_some_and(|(before, after)| before.is_kept_by(&after))
}

/// Whether a code object decodes to the instructions that `llc` meant to write.
fn is_encoded_as(assembly: &str, object: Vec<u8>) -> bool {
    let Ok(program) = Binary { name: String::new(), modules: vec![object] }.load(&Default::default()) else {
        return false;
    };
    let listing = program.disassemble();
    let decoded = listing.lines().filter_map(|line| Some(line.trim_start().split_once("  ")?.1.trim()));
    let code = assembly.lines().take_while(|line| !line.starts_with(".Lfunc_end"));
    let meant = code.filter_map(|line| line.strip_prefix('\t')?.split(';').next()).map(str::trim);
    meant.filter(|line| line.starts_with(|c: char| c.is_ascii_lowercase())).eq(decoded)
}

/// The specification's name for an opcode, and which operand is its result.
fn spirv_opcode(opcode: u32) -> Option<(String, Option<usize>)> {
    let row = rspirv::grammar::INSTRUCTION_TABLE.lookup_opcode(opcode)?;
    let result = row.operands.iter().position(|operand| operand.kind == rspirv::grammar::OperandKind::IdResult);
    Some((format!("Op{}", row.opname), result))
}

/// Holds code to what the binary did.
struct Judge<'a> {
    build: &'a Build,
    oracle: &'a Oracle,
    wrong: Run,
    /// The IR where selection starts.
    module: Module,
    inputs: Vec<(String, String, Option<u32>)>,
}

impl Judge<'_> {
    /// Generic code as IR, for each kind of garbage that makes a difference.
    fn lifted(&self, function: &Function) -> Option<Vec<String>> {
        let lift = |garbage| {
            let surroundings = Surroundings { module: &self.module, inputs: &self.inputs, garbage };
            Some(mir::lift(function, &surroundings)?.to_string())
        };
        let mut all: Vec<String> = GARBAGE.into_iter().map(lift).collect::<Option<_>>()?;
        all.dedup();
        Some(all)
    }

    /// To give the expected values is not enough, since a pass may have made others legal too.
    fn rules_out(&self, ir: &str) -> bool {
        self.oracle.interpret(ir, self.build).is_right()
            && (self.oracle.symptom.kind != Kind::Mismatch
                || self.oracle.allows(ir, self.build, &self.wrong) == Some(false))
    }

    fn repeats(&self, ir: &str) -> bool {
        matches!(self.oracle.interpret(ir, self.build), Outcome::Wrong(finding) if finding.kind == Kind::Mismatch)
            && self.oracle.allows(ir, self.build, &self.wrong) == Some(true)
    }
}
