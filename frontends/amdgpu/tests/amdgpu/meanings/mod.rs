//! Runs every opcode, and compares the whole state after it with what LLVM's constant folder makes of a formula.
//!
//! `cases/README.md` describes the files of formulas.

mod assembly;
mod case;
mod formula;
mod parse;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use amdgpu_tables::llvm_mc;
use amdgpu_tables::trials::none_of;
use anyhow::{Context, Result, bail, ensure};
use wavecheck_amdgpu::Amdgpu;
use wavecheck_amdgpu_isa::table::{Row, Trait};
use wavecheck_amdgpu_isa::{Encoding, InstructionSet, Target};
use wavecheck_device::{Argument, Device, FindingKind, Launch, Options};
use wavecheck_ir::{Frontend, Input, LoadOptions};

use case::{Case, File};
use formula::Experiment;
use state::{LANES, State};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("cases/", $name)))),*] };
}

pub const FILES: [(&str, &str); 7] =
    files!["integer.txt", "float.txt", "convert.txt", "lanes.txt", "memory.txt", "control.txt", "modifiers.txt"];

/// An opcode of one target.
pub struct Opcode {
    target: Target,
    encoding: Encoding,
    row: Row<'static>,
}

/// The opcodes that run, by mnemonic. Of those that have both wave sizes, two sets stand for the rest in wave64.
static OPCODES: LazyLock<BTreeMap<&str, Vec<Opcode>>> = LazyLock::new(|| {
    let usual = InstructionSet::ALL.into_iter().filter(|&set| amdgpu_tables::llvm_mc::knows(set));
    let wide = [InstructionSet::Gfx1100, InstructionSet::Gfx1200].map(|set| Target { set, wave64: true });
    let mut opcodes = BTreeMap::<_, Vec<_>>::new();
    for target in usual.map(InstructionSet::usual_target).chain(wide) {
        for (encoding, _, row) in Row::all(target.set) {
            let is_legal = !(target.wave64 && encoding.is_dual());
            // `corpus/amdgpu/matrices.hip` and `tools/check-matrices` test the products.
            if is_legal && !row.has(Trait::Opaque) && wavecheck_amdgpu::supports(target.set, row.mnemonic) {
                opcodes.entry(target.set.usual_name(row.mnemonic)).or_default().push(Opcode { target, encoding, row });
            }
        }
    }
    opcodes
});

/// Each case of a file, with an opcode that it applies to.
fn matches(file: &File) -> Result<Vec<(&Case, &'static Opcode)>> {
    let applies = |case| OPCODES.get(Case::mnemonic(case)).into_iter().flatten().map(move |opcode| (case, opcode));
    let pairs: Vec<_> = file.cases.iter().flat_map(applies).filter(|(case, opcode)| case.admits(opcode)).collect();
    let used: BTreeSet<_> = pairs.iter().map(|(case, _)| case.line).collect();
    match file.cases.iter().find(|case| !used.contains(&case.line)) {
        Some(case) => bail!("line {} applies to no opcode", case.line),
        None => Ok(pairs),
    }
}

pub fn all_are_covered() -> Result<()> {
    let mut covered = BTreeSet::new();
    for (name, text) in FILES {
        let file = File::parse(text).context(name)?;
        covered.extend(matches(&file).context(name)?.into_iter().map(|(_, opcode)| std::ptr::from_ref(opcode)));
    }
    let missing = OPCODES.values().flatten().filter(|opcode| !covered.contains(&std::ptr::from_ref(opcode)));
    let missing: BTreeMap<_, _> = missing.map(|it| (it.row.mnemonic, it.target.set.name())).collect();
    none_of(missing.into_iter().map(|(mnemonic, set)| format!("{mnemonic} has no case on {set}")).collect())
}

/// One piece of code, and the experiment that it must agree with.
struct Run {
    line: usize,
    code: assembly::Code,
    experiment: usize,
}

pub fn agree(name: &str, text: &str) -> Result<()> {
    let file = File::parse(text)?;
    let (mut experiments, mut numbers) = (Vec::new(), BTreeMap::new());
    let (mut runs, mut seen) = (BTreeMap::<_, Vec<Run>>::new(), BTreeSet::new());
    for (case, opcode @ &Opcode { target, encoding, ref row }) in matches(&file)? {
        // The sets of a generation share their meanings, and wave64 on gfx11 and gfx12 matters only to lane masks.
        let is_second_size = target != target.set.usual_target();
        let is_new = seen.insert((case.line, target.generation().name(), target.wave64, encoding, row));
        if !is_new || is_second_size && !case.depends_on_wave_size() {
            continue;
        }
        let place = || format!("{name}:{}: {}", case.line, row.mnemonic);
        let question = case.question(opcode).with_context(place)?;
        let experiment = *numbers.entry(question.clone()).or_insert(experiments.len());
        if experiment == experiments.len() {
            experiments.push(Experiment::new(question, &file.functions).with_context(place)?);
        }
        let code = assembly::code(case, opcode, &experiments[experiment].before).with_context(place)?;
        runs.entry((target.set, target.wave64)).or_default().push(Run { line: case.line, code, experiment });
    }
    let answers = formula::fold(&experiments)?;
    let mut problems = BTreeMap::new();
    for ((set, wave64), runs) in runs {
        let mut machine = Machine::new(Target { set, wave64 }, &runs)?;
        for (index, Run { line, code, experiment }) in runs.iter().enumerate() {
            let (experiment, answers) = (&experiments[*experiment], &answers[*experiment]);
            let after = machine.run(index, &experiment.before);
            if let Err(error) = after.and_then(|after| experiment.check(answers, code.has_result, after)) {
                problems.entry(*line).or_insert(format!("{name}:{line}: {} `{}`: {error}", set.name(), code.core));
            }
        }
    }
    none_of(problems.into_values().collect())
}

/// The driver kernel, linked with a function for each run.
struct Machine {
    device: Device,
    functions: Vec<u64>,
    buffer: wavecheck_device::Buffer,
}

impl Machine {
    fn new(target: Target, runs: &[Run]) -> Result<Self> {
        let mut llc = Command::new("llc-22");
        llc.args(["-mtriple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", target.set.name()]);
        llc.arg(format!("-mattr=+wavefrontsize{}", target.lanes()));
        llc.args(Encoding::Scratch.layout(target.set).map(|_| "-mattr=+enable-flat-scratch"));
        let driver = llvm_mc::filter(&mut llc, &assembly::for_wave_size(include_str!("driver.ll"), target))?;
        let mut text = String::new();
        for (index, Run { line, code, .. }) in runs.iter().enumerate() {
            let name = format!("line_{line}_{index}");
            writeln!(text, ".type {name},@function\n{name}:\n{}\n.size {name}, .-{name}", code.text)?;
        }
        let cases = llvm_mc::object(target, &text)?;
        let inputs = [Input { name: "driver", bytes: &driver }, Input { name: "cases", bytes: &cases }];
        let program = Amdgpu.load(&inputs, &LoadOptions::default())?;
        let functions: Vec<_> = program.functions().iter().map(|entry| entry.address).collect();
        ensure!(functions.len() == runs.len(), "{} functions for {} runs", functions.len(), runs.len());
        let options = Options { check_abi: false, max_steps: Some(1 << 20), ..Options::default() };
        let mut device = Device::new(Arc::from(program), options)?;
        let buffer = device.allocate("state", vec![0; State::BYTES])?;
        Ok(Self { device, functions, buffer })
    }

    /// The state after a function has run, or the word for how it ended instead.
    fn run(&mut self, index: usize, before: &State) -> Result<Result<State, String>> {
        self.device.contents_mut(self.buffer).copy_from_slice(&before.0);
        let outcome = self.device.launch(&Launch {
            kernel: 0,
            grid: [1; 3],
            group: [LANES as u32, 1, 1],
            offset: [0; 3],
            dimensions: 1,
            dynamic_shared_bytes: 0,
            cluster: None,
            arguments: vec![Argument::Buffer(self.buffer), Argument::Bytes(self.functions[index].to_le_bytes().into())],
        })?;
        match (outcome.unsupported, outcome.findings.first()) {
            (Some(unsupported), _) => Ok(Err(format!("unsupported: {}", unsupported.what))),
            (_, Some(finding)) if finding.kind == FindingKind::Trap => Ok(Err("trap".into())),
            (_, Some(finding)) => bail!("{}", finding.message),
            _ => Ok(Ok(State(self.device.contents(self.buffer).into()))),
        }
    }
}
