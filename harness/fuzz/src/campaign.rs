//! Running a range of seeds on many threads, and filing the results in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant};

use wavecheck_session::{Built, Error, Settings};
use wavecheck_toolchain::process::{is_interrupted, quote};
use wavecheck_toolchain::{Build, Language, Source, Target};

use crate::emit::Dialect;
use crate::error::Refusal;
use crate::explain::{Cause, Example, Explainer, Verdict};
use crate::generate::relatives;
use crate::mutate::{self, Mutants, Test};
use crate::record::Folder;
use crate::reduce::reduce;
use crate::tree::{Kernel, Node};
use crate::trial::{Case, FILE, with_plan};
use crate::{Group, Record, Tally, cause};

/// How many kernels share a compiler run.
const PACK: u64 = 32;
/// How many seeds' relatives do.
const FAMILIES: usize = 10;
/// How many packs a thread takes before the campaign turns to the relatives of their seeds.
const ROUND: usize = 16;

/// What a seed gives.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A new kernel for these builds, of which there is at least one. By default, a campaign keeps its generator.
    Generated { builds: &'a [Build], generator: Option<u32> },
    /// Changes to one of these tests, of which there is at least one.
    Mutated(&'a [Test]),
}

pub struct Campaign<'a> {
    pub seeds: Range<u64>,
    pub subject: Subject<'a>,
    pub settings: &'a Settings,
    pub folder: &'a Path,
    pub threads: usize,
    /// After this long no more seeds are started.
    pub budget: Option<Duration>,
}

pub struct Progress<'a> {
    pub record: &'a Record,
    /// The seeds that this run has done, and that it set out to do.
    pub done: u64,
    pub wanted: u64,
    /// The groups that are new since the last report.
    pub new_groups: &'a [String],
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutOfTime,
    Interrupted,
}

/// A piece of work.
enum Batch {
    Seeds(Range<u64>),
    RelativesOf(Vec<u64>),
}

/// A campaign's folder, and how far this run has come.
struct Run<Report> {
    folder: Folder,
    start: Instant,
    done: u64,
    wanted: u64,
    report: Report,
}

impl Campaign<'_> {
    /// Runs the seeds that the folder lacks. Each pack is saved as soon as those before it are.
    pub fn run(&self, report: impl FnMut(Progress)) -> Result<(Record, Stop), Error> {
        let missing = |folder: &Folder| folder.record.seeds.missing(self.seeds.clone());
        let start =
            |folder: Folder| Run { start: Instant::now(), done: 0, wanted: missing(&folder).count(), folder, report };
        let run = match self.subject {
            Subject::Generated { builds, generator } => {
                self.check_toolchains(builds)?;
                let mut run = start(self.open(generator, builds.iter().map(describe).collect())?);
                let fault = OnceLock::new();
                let explainer = Explainer::new(run.folder.record.generator, builds, self.settings, &fault);
                let work = |batch: &Batch| match batch {
                    Batch::Seeds(seeds) => explainer.verdicts(&Vec::from_iter(seeds.clone())),
                    Batch::RelativesOf(seeds) => {
                        explainer.verdicts(&Vec::from_iter(seeds.iter().copied().flat_map(relatives)))
                    }
                };
                // After a fault of the machine's, any verdict may be its doing, so the seeds stay undone.
                let file = |folder: &mut Folder, batch: &Batch, verdicts: Vec<Verdict>| {
                    explainer.check()?;
                    note_forms(&mut folder.record, batch, builds, &verdicts);
                    self.file(folder, &explainer, verdicts)
                };
                let mut packs = missing(&run.folder).batches(PACK).map(Batch::Seeds).peekable();
                let round = if explainer.looks_closer() { ROUND * self.threads } else { usize::MAX };
                loop {
                    self.spread(&mut run, packs.by_ref().take(round), work, file)?;
                    let novel = Vec::from_iter(waiting(&run.folder.record));
                    let families = novel.chunks(FAMILIES).map(|seeds| Batch::RelativesOf(seeds.into()));
                    self.spread(&mut run, families, work, file)?;
                    if packs.peek().is_none() || self.is_over(run.start) {
                        break run;
                    }
                }
            }
            Subject::Mutated(tests) => {
                let builds = tests.iter().flat_map(|test| &test.recipes).map(|recipe| describe(&recipe.as_build()));
                let texts = builds.chain(tests.iter().map(|test| test.source.text.clone()));
                let digest = texts.fold(0, |sum, text| digest(sum, &text));
                let mut run = start(self.open(None, vec![format!("changes to tests whose digest is {digest:016x}")])?);
                let seeds = missing(&run.folder).batches(1).map(Batch::Seeds);
                let work = |batch: &Batch| {
                    let Batch::Seeds(seeds) = batch else { return Vec::new() };
                    Vec::from_iter(seeds.clone().map(|seed| (seed, mutate::judge(tests, seed, self.settings))))
                };
                self.spread(&mut run, seeds, work, |folder, _, all| {
                    all.into_iter().try_for_each(|(seed, mutants)| self.file_mutants(folder, seed, mutants?))
                })?;
                run
            }
        };
        let is_finished = run.done == run.wanted && waiting(&run.folder.record).next().is_none();
        let early = if is_interrupted() { Stop::Interrupted } else { Stop::OutOfTime };
        Ok((run.folder.record, if is_finished { Stop::Finished } else { early }))
    }

    fn is_over(&self, start: Instant) -> bool {
        is_interrupted() || self.budget.is_some_and(|budget| start.elapsed() >= budget)
    }

    fn open(&self, generator: Option<u32>, mut setup: Vec<String>) -> Result<Folder, Error> {
        setup.sort();
        // A campaign from before there was a `hazards` check goes on with it.
        let checks = wavecheck_session::Checks { hazards: false, ..self.settings.checks };
        setup.push(format!("checks: {}", checks.names().join(", ")));
        Folder::open(self.folder, generator, &setup)
    }

    /// Does the `work` for batches on all threads, and has each result filed in its turn.
    fn spread<Done: Send>(
        &self,
        Run { folder, start, done, wanted, report }: &mut Run<impl FnMut(Progress)>,
        batches: impl Iterator<Item = Batch> + Send,
        work: impl Fn(&Batch) -> Done + Sync,
        file: impl Fn(&mut Folder, &Batch, Done) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (queue, is_abandoned, start) = (Mutex::new(batches.enumerate()), AtomicBool::new(false), *start);
        let has_begun = *done > 0;
        let next = || {
            // However little time there is, a run gets something done.
            let is_due = |number: usize| !self.is_over(start) || number == 0 && !has_begun && !is_interrupted();
            let batch = queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            batch.filter(|(number, _)| is_due(*number) && !is_abandoned.load(Ordering::Relaxed))
        };
        std::thread::scope(|scope| {
            let (sender, finished) = mpsc::channel();
            for sender in vec![sender; self.threads] {
                let (next, work) = (&next, &work);
                scope.spawn(move || {
                    while let Some((number, batch)) = next() {
                        let _span = tracing::info_span!("pack", number).entered();
                        let _ = sender.send((number, (work(&batch), batch)));
                    }
                });
            }
            let (mut waiting, mut turn) = (BTreeMap::new(), 0);
            for (number, result) in finished {
                waiting.insert(number, result);
                while let Some((result, batch)) = waiting.remove(&turn).filter(|_| !is_interrupted()) {
                    let before = folder.record.clone();
                    let filed = file(folder, &batch, result).and_then(|()| {
                        match &batch {
                            Batch::Seeds(seeds) => folder.record.seeds.insert(seeds.clone()),
                            Batch::RelativesOf(seeds) => folder.record.novel.extend(seeds.iter().map(|&it| (it, true))),
                        }
                        folder.save()
                    });
                    if is_interrupted() && filed.is_err() {
                        folder.record = before;
                        break;
                    }
                    filed.inspect_err(|_| is_abandoned.store(true, Ordering::Relaxed))?;
                    (turn, *done) = (turn + 1, *done + folder.record.seeds.count() - before.seeds.count());
                    let is_new = |name: &&String| !before.groups.contains_key(*name);
                    let new_groups: Vec<String> = folder.record.groups.keys().filter(is_new).cloned().collect();
                    report(Progress { record: &folder.record, done: *done, wanted: *wanted, new_groups: &new_groups });
                }
            }
            Ok(())
        })
    }

    /// A missing tool or a wrong flag would spoil every seed, so an empty kernel goes first.
    fn check_toolchains(&self, builds: &[Build]) -> Result<(), Error> {
        for build in builds {
            let text = Case::new(Kernel::plain(Node::sequence([]), 0), "kernel".into(), Dialect::of(build)).source();
            let source = Source { path: FILE.into(), language: Language::LlvmText, text };
            if flags(build).contains('\n') {
                return Err(Refusal::LineBreak.into());
            }
            Built::compile(&source, build)
                .and_then(|built| built.load(FILE.into(), self.settings))
                .map_err(|error| error.within(build))?;
        }
        Ok(())
    }

    fn file(&self, folder: &mut Folder, explainer: &Explainer, verdicts: Vec<Verdict>) -> Result<(), Error> {
        for Verdict { seed, build: index, mut causes, .. } in verdicts {
            let (build, record) = (explainer.trial(index).build, &mut folder.record);
            let tally = Tally::one(describe(build), seed);
            match &causes[..] {
                [] => record.passed += 1,
                [refusal] if refusal.symptom.kind.is_none() => {
                    record.unsupported += 1;
                    record.refusals.entry(refusal.name.clone()).or_default().add(tally.clone());
                }
                _ => record.failed += 1,
            }
            causes.sort_by(|a, b| a.name.cmp(&b.name));
            causes.dedup_by(|a, b| a.name == b.name && a.symptom.kind == b.symptom.kind);
            for cause in causes {
                let Some(kind) = cause.symptom.kind else { continue };
                let group = Group {
                    kind: kind.name().into(),
                    cause: cause.name.clone(),
                    tally: tally.clone(),
                    ..Group::default()
                };
                folder.add(&folder_name(build, &group), group, |group| {
                    let (command, source) = example(explainer, index, cause, group);
                    let header = self.header(command, build, seed, &group.message);
                    explainer.check()?;
                    if is_interrupted() { Err(Refusal::Interrupted.into()) } else { Ok(header + &source) }
                })?;
            }
        }
        Ok(())
    }

    /// Each changed function is a verdict. The findings of one function make one group.
    fn file_mutants(
        &self,
        folder: &mut Folder,
        seed: u64,
        Mutants { recipe, module, rows }: Mutants,
    ) -> Result<(), Error> {
        let build = recipe.as_build();
        for row in rows {
            let (tally, record) = (Tally::one(describe(&build), seed), &mut folder.record);
            if let Some(reason) = &row.reason {
                record.unsupported += 1;
                record.refusals.entry(reason.category().into()).or_default().add(tally);
                continue;
            }
            let Some(finding) = row.finding else {
                record.passed += 1;
                continue;
            };
            record.failed += 1;
            let cause = format!("@{} of {}", row.name, Path::new(&row.file).file_name().unwrap_or_default().display());
            let group =
                Group { kind: finding.kind.name().into(), cause, message: finding.message, culprit: None, tally };
            folder.add(&folder_name(&build, &group), group, |group| {
                let function = Vec::from_iter(module.functions().filter(|function| function.name == *row.name));
                let alone = wavecheck_validate::only(&module, &function);
                let call = row.call.iter().map(|call| format!("; {call}\n"));
                let header = self.header("validate %s", &build, seed, &group.message);
                Ok(with_plan(&(header + &call.collect::<String>()), &alone))
            })?;
        }
        Ok(())
    }

    fn header(&self, command: &str, build: &Build, seed: u64, message: &str) -> String {
        let mut command = format!("wavecheck {command} {}", flags(build).replace('%', "%%"));
        if self.settings.checks != Settings::default().checks {
            command += &format!(" --check {}", [vec!["none"], self.settings.checks.names()].concat().join(","));
        }
        let message = message.replace('\n', " ");
        format!("; From seed {seed}, with LLVM {}, where {message}\n; RUN: {command}\n;\n", build.llvm.major())
    }
}

/// The seeds whose relatives have yet to run.
fn waiting(record: &Record) -> impl Iterator<Item = u64> {
    record.novel.iter().filter(|(_, is_done)| !**is_done).map(|(&seed, _)| seed)
}

/// Adds the opcodes and modifiers of some verdicts to the record, with the seeds that were first to have one.
fn note_forms(record: &mut Record, batch: &Batch, builds: &[Build], verdicts: &[Verdict]) {
    for Verdict { seed, build, forms, .. } in verdicts.iter().filter(|verdict| !verdict.forms.is_empty()) {
        let Target::Amdgpu(gpu) = &builds[*build].target else { continue };
        let seen = record.opcodes.entry(gpu.processor.clone()).or_default();
        let new = Vec::from_iter(forms.difference(seen).cloned());
        if matches!(batch, Batch::RelativesOf(_)) {
            record.opcodes_of_relatives.entry(gpu.processor.clone()).or_default().extend(new);
        } else if !new.is_empty() {
            seen.extend(new);
            record.novel.extend(relatives(*seed).next().map(|_| (*seed, false)));
        }
    }
}

/// The command and the source of a new group's reproducer. The group learns what that shows, and which pass it points to.
fn example(
    explainer: &Explainer,
    build: usize,
    Cause { symptom, example, .. }: Cause,
    group: &mut Group,
) -> (&'static str, String) {
    const CROSS: &str = "cross %s --target reference";
    let trial = explainer.trial(build);
    let (kernel, symptom) = match example {
        Example::Packed(plan) => {
            group.message = symptom.message;
            return (CROSS, with_plan(&plan, &symptom.module));
        }
        Example::Whole(kernel) => reduce(trial, &kernel, &symptom),
        Example::Reduced(kernel) => (kernel, symptom),
    };
    if explainer.looks_closer() && !symptom.names_its_cause() {
        group.culprit = trial.blame(&kernel).and_then(|culprit| cause::bug(&kernel, &culprit));
    }
    group.message = symptom.message;
    let case = Case::new(kernel, "kernel".into(), trial.dialect());
    (if case.text.outermost.is_some() { "validate %s" } else { CROSS }, case.source())
}

/// The flags of the command line that give a build, with any toolchain.
fn flags(build: &Build) -> String {
    let mut flags = format!("--target {} --opt {}", build.target, build.opt);
    flags.extend(extra_flags(build));
    flags
}

fn extra_flags(Build { options, .. }: &Build) -> impl Iterator<Item = String> {
    let llc = options.llc_args.iter().map(|arg| format!("--llc-arg={arg}"));
    llc.chain(options.passes.iter().map(|passes| format!("--passes={passes}"))).map(|flag| format!(" {}", quote(&flag)))
}

/// A build's name, which is the same on every machine.
fn describe(build: &Build) -> String {
    let extra = extra_flags(build).collect::<String>().replace("--llc-arg=", "");
    format!("{} {}{extra} (LLVM {})", build.target, build.opt, build.llvm.major())
}

fn digest(start: u64, text: &str) -> u64 {
    text.bytes().fold(start, |digest, byte| wavecheck_plan::split_mix(digest, byte.into()))
}

/// Processors share their bugs, but back ends and instruction selectors do not.
fn folder_name(build: &Build, group: &Group) -> String {
    let back_end = match &build.target {
        Target::Amdgpu(_)
            if build.options.llc_args.iter().any(|arg| arg.trim_end_matches("=1").ends_with("-global-isel")) =>
        {
            "amdgpu-gisel"
        }
        Target::Amdgpu(_) => "amdgpu",
        Target::Vulkan => "vulkan",
        _ => "spirv",
    };
    let cause = group.cause.replace("llc crashed in pass", "").replace("llc crashed", "");
    let whole = format!("{back_end} {} {cause}", group.kind.trim_start_matches("compiler-")).to_lowercase();
    let words: Vec<&str> = whole.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut name = words.join("-");
    if name.len() > 90 {
        let digest = digest(0, &name);
        name.replace_range(80.., &format!("-{:08x}", digest >> 32));
    }
    name
}
