//! Running a range of seeds on many threads, and filing the results in order.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant};

use wavecheck_session::{Built, Error, Settings};
use wavecheck_toolchain::process::{is_interrupted, quote};
use wavecheck_toolchain::{Build, Language, Source, Target};

use crate::error::Refusal;
use crate::explain::{Cause, Example, Explainer, Verdict};
use crate::mutate::{self, Mutants, Test};
use crate::record::Folder;
use crate::reduce::reduce;
use crate::trial::{Case, FILE, with_plan};
use crate::{Group, Record, Tally};

/// How many kernels share a compiler run.
const PACK: u64 = 32;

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

impl Campaign<'_> {
    /// Runs the seeds that the folder lacks. Each pack is saved as soon as those before it are.
    pub fn run(&self, report: impl FnMut(Progress)) -> Result<(Record, Stop), Error> {
        match self.subject {
            Subject::Generated { builds, generator } => {
                self.check_toolchains(builds)?;
                let folder = self.open(generator, builds.iter().map(describe).collect())?;
                let (version, fault) = (folder.record.generator, OnceLock::new());
                let explainer = Explainer::new(builds, self.settings, &fault);
                let work = |seeds: Range<u64>| explainer.verdicts(version, &Vec::from_iter(seeds));
                // After a fault of the machine's, any verdict may be its doing, so the seeds stay undone.
                let file =
                    |folder: &mut Folder, batch| explainer.check().and_then(|()| self.file(folder, &explainer, batch));
                self.spread(folder, PACK, work, file, report)
            }
            Subject::Mutated(tests) => {
                let builds = tests.iter().flat_map(|test| &test.recipes).map(|recipe| describe(&recipe.as_build()));
                let texts = builds.chain(tests.iter().map(|test| test.source.text.clone()));
                let digest = texts.fold(0, |sum, text| digest(sum, &text));
                let folder = self.open(None, vec![format!("changes to tests whose digest is {digest:016x}")])?;
                let work = |seeds: Range<u64>| (seeds.start, mutate::judge(tests, seeds.start, self.settings));
                self.spread(
                    folder,
                    1,
                    work,
                    |folder, (seed, mutants)| self.file_mutants(folder, seed, mutants?),
                    report,
                )
            }
        }
    }

    fn open(&self, generator: Option<u32>, mut setup: Vec<String>) -> Result<Folder, Error> {
        setup.sort();
        // A campaign from before there was a `hazards` check goes on with it.
        let checks = wavecheck_session::Checks { hazards: false, ..self.settings.checks };
        setup.push(format!("checks: {}", checks.names().join(", ")));
        Folder::open(self.folder, generator, &setup)
    }

    /// Does the `work` for batches of seeds on all threads, and has each result filed in its turn.
    fn spread<Batch: Send>(
        &self,
        mut folder: Folder,
        size: u64,
        work: impl Fn(Range<u64>) -> Batch + Sync,
        file: impl Fn(&mut Folder, Batch) -> Result<(), Error>,
        mut report: impl FnMut(Progress),
    ) -> Result<(Record, Stop), Error> {
        let missing = folder.record.seeds.missing(self.seeds.clone());
        let (wanted, mut done) = (missing.count(), 0);
        let queue = Mutex::new(missing.batches(size).enumerate());
        let (start, is_abandoned) = (Instant::now(), AtomicBool::new(false));
        let next = || {
            let is_over =
                is_abandoned.load(Ordering::Relaxed) || self.budget.is_some_and(|budget| start.elapsed() >= budget);
            queue.lock().unwrap_or_else(PoisonError::into_inner).next().filter(|_| !is_over && !is_interrupted())
        };
        std::thread::scope(|scope| {
            let (sender, finished) = mpsc::channel();
            for sender in vec![sender; self.threads] {
                let (next, work) = (&next, &work);
                scope.spawn(move || {
                    while let Some((number, seeds)) = next() {
                        let _span = tracing::info_span!("pack", seeds = ?seeds).entered();
                        let _ = sender.send((number, (seeds.clone(), work(seeds))));
                    }
                });
            }
            let (mut waiting, mut turn) = (BTreeMap::new(), 0);
            for (number, batch) in finished {
                waiting.insert(number, batch);
                while let Some((seeds, batch)) = waiting.remove(&turn).filter(|_| !is_interrupted()) {
                    let before = folder.record.clone();
                    let filed = file(&mut folder, batch).and_then(|()| {
                        folder.record.seeds.insert(seeds.clone());
                        folder.save()
                    });
                    if is_interrupted() && filed.is_err() {
                        folder.record = before;
                        break;
                    }
                    filed.inspect_err(|_| is_abandoned.store(true, Ordering::Relaxed))?;
                    (turn, done) = (turn + 1, done + seeds.end - seeds.start);
                    let is_new = |name: &&String| !before.groups.contains_key(*name);
                    let new_groups: Vec<String> = folder.record.groups.keys().filter(is_new).cloned().collect();
                    report(Progress { record: &folder.record, done, wanted, new_groups: &new_groups });
                }
            }
            Ok::<(), Error>(())
        })?;
        let early = if is_interrupted() { Stop::Interrupted } else { Stop::OutOfTime };
        Ok((folder.record, if done == wanted { Stop::Finished } else { early }))
    }

    /// A missing tool or a wrong flag would spoil every seed, so an empty kernel goes first.
    fn check_toolchains(&self, builds: &[Build]) -> Result<(), Error> {
        let text = "define amdgpu_kernel void @kernel() {\n  ret void\n}\n".into();
        let source = Source { path: FILE.into(), language: Language::LlvmText, text };
        for build in builds {
            if flags(build).contains('\n') {
                return Err(Refusal::LineBreak.into());
            }
            Built::compile(&source, build)
                .and_then(|built| built.load(FILE.into(), self.settings))
                .map_err(|error| error.within(build))?;
        }
        Ok(())
    }

    fn file(
        &self,
        folder: &mut Folder,
        explainer: &Explainer,
        (verdicts, opcodes): (Vec<Verdict>, Vec<BTreeSet<&str>>),
    ) -> Result<(), Error> {
        for (index, seen) in opcodes.into_iter().enumerate().filter(|(_, seen)| !seen.is_empty()) {
            if let Target::Amdgpu(gpu) = &explainer.trial(index).build.target {
                folder
                    .record
                    .opcodes
                    .entry(gpu.processor.clone())
                    .or_default()
                    .extend(seen.into_iter().map(String::from));
            }
        }
        for Verdict { seed, build: index, mut causes } in verdicts {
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
                    message: String::new(),
                    tally: tally.clone(),
                };
                folder.add(&folder_name(build, &group), group, |group| {
                    let (message, source) = example(explainer, index, cause);
                    group.message = message;
                    let header = self.header("cross %s --target reference", build, seed, &group.message);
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
            let group = Group { kind: finding.kind.name().into(), cause, message: finding.message, tally };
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

/// What a cause's reproducer shows, and its source.
fn example(explainer: &Explainer, build: usize, Cause { symptom, example, .. }: Cause) -> (String, String) {
    let (kernel, symptom) = match example {
        Example::Packed(plan) => return (symptom.message, with_plan(&plan, &symptom.module)),
        Example::Whole(kernel) => reduce(explainer.trial(build), &kernel, &symptom),
        Example::Reduced(kernel) => (kernel, symptom),
    };
    (symptom.message, Case::new(kernel, "kernel".into()).source())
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
