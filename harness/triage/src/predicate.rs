//! Deciding whether a smaller kernel and plan still show the bug, and nothing but the bug.
//!
//! A candidate passes when the bad build has the same kind of finding, a witness that is as like it as possible has
//! none, and the candidate is sound. It is sound when its sanitized form runs with no finding under every check and
//! gives the witness's values, when the host gives them too, and when LLVM's linter has no new complaint.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use wavecheck_llvm_ir::{Module, Op, Ordering, Value};
use wavecheck_plan::{Plan, Step, Tolerance};
use wavecheck_session::{Built, Checks, Finding, Kind, Settings};
use wavecheck_toolchain::process::in_parallel;
use wavecheck_toolchain::{Build, Job, Opt, Target};

use crate::lab::{self, Oracle, Run};
use crate::sanitize::{Hazard, Treatment, sanitize};
use crate::subject::{Opinions, Subject, model};
use crate::survey::Suspect;

/// How many elements a reproducer's EXPECT lists.
const EXPECTED_ELEMENTS: usize = 16;
/// Where floats may rightly vary and the plan gives no tolerance, a difference must be larger than this to count.
const INEXACT: Tolerance = Tolerance::Ulps(64);
/// Candidates often loop for ever, so each gets the first of these counts of steps that the start needs, times four.
const STEP_BUDGETS: std::ops::Range<u32> = 15..31;
const RECENT_BUILDS: usize = 6;

pub struct Predicate {
    bad: Build,
    oracle: Oracle,
    /// The buffer that must differ, for a mismatch.
    buffer: Option<String>,
    /// A crash needs none.
    witness: Option<Build>,
    host: Option<Build>,
    /// The build that runs the sanitized IR.
    examiner: Option<Build>,
    /// The kinds of poison that the start makes and discards.
    tolerated: BTreeSet<Hazard>,
    /// What the start has of each thing that a candidate may not gain.
    suspicious: [usize; 4],
    /// The latest builds, by IR and name, since a plan shrinks on IR that does not change.
    recent: Mutex<VecDeque<((String, String), Built)>>,
    pub caveats: Vec<String>,
}

/// Why there can be no reduction.
pub enum Obstacle {
    /// The IR has undefined behaviour of its own. This follows "it".
    Unsound(String),
    Other(String),
}

impl Predicate {
    /// Chooses the builds that will judge. Also gives the plan to start from, with the right values in an EXPECT.
    pub fn new(subject: &Subject, suspect: &Suspect) -> Result<(Predicate, Plan), Obstacle> {
        let mut predicate = Predicate {
            bad: subject.build.clone(),
            oracle: suspect.oracle.clone(),
            buffer: suspect.finding.buffer.clone().filter(|_| suspect.finding.kind == Kind::Mismatch),
            witness: None,
            host: None,
            examiner: None,
            tolerated: BTreeSet::new(),
            suspicious: [0; 4],
            recent: Mutex::default(),
            caveats: Vec::new(),
        };
        if suspect.oracle.symptom.is_crash() {
            return Ok((predicate, Plan::default()));
        }
        let Opinions { host, good, .. } = subject.opinions(suspect);
        let mut good = good.into_iter().chain(host.is_right().then(|| lab::for_target(&subject.build, Target::Host)));
        let witness = good.next().ok_or(Obstacle::Other("no other build gets this IR right".into()))?;
        let mut plan = lab::launches_only(&suspect.oracle.plan, usize::MAX);
        let cannot = |why: String| Obstacle::Other(format!("{} does not run it again: {why}", lab::name(&witness)));
        let right = predicate.clean_run(&subject.ir, &witness, &plan, &predicate.oracle.settings).map_err(cannot)?;
        set_tolerances(&mut plan, &suspect.oracle.plan, right.is_inexact);
        (predicate.witness, predicate.host) = (Some(witness), good.next());
        predicate.choose_examiner(subject, suspect, &plan, &right)?;
        predicate.suspicious = predicate.count_suspicious(&subject.ir);

        let unlimited = predicate.oracle.settings.clone();
        let budgets = STEP_BUDGETS.step_by(3).map(|log| 1u64 << log);
        for steps in budgets.filter(|steps| unlimited.max_steps.is_none_or(|most| *steps < most)) {
            let limited = |steps| Settings { max_steps: Some(steps), ..unlimited.clone() };
            predicate.oracle.settings = limited(steps);
            if let Ok(start) = predicate.test(&subject.ir, &plan) {
                predicate.oracle.settings = limited(4 * steps);
                return Ok((predicate, start));
            }
        }
        predicate.oracle.settings = unlimited;
        let start = predicate.test(&subject.ir, &plan).map_err(|why| Obstacle::Other(why.into()))?;
        Ok((predicate, start))
    }

    /// The settings under which the reproducer shows its finding.
    pub fn settings(&self) -> &Settings {
        &self.oracle.settings
    }

    pub fn witness(&self) -> Option<&Build> {
        self.witness.as_ref()
    }

    /// Gives the plan with the right values in an EXPECT, or the reason why the candidate will not do.
    pub fn test(&self, ir: &str, plan: &Plan) -> Result<Plan, &'static str> {
        const GONE: &str = "the finding does not show beside a good build";
        let Some(witness) = &self.witness else {
            return if self.oracle.judge_ir(ir, &self.bad).is_wrong() { Ok(Plan::default()) } else { Err(GONE) };
        };
        if std::iter::zip(self.count_suspicious(ir), self.suspicious).any(|(now, at_first)| now > at_first) {
            return Err("it has gained undefined behaviour");
        }
        let settings = &self.oracle.settings;
        let runs = in_parallel(&[&self.bad, witness], |build| self.run(ir, build, plan, settings));
        let [Ok(wrong), Ok(right)] = &runs[..] else { return Err("it cannot be built or run") };
        let buffer = plan.buffers.iter().position(|buffer| Some(&buffer.name) == self.buffer.as_ref());
        let first_wrong = buffer.and_then(|buffer| first_difference(plan, buffer, wrong, right));
        let has_symptom = match self.oracle.symptom.kind {
            Kind::Mismatch => first_wrong.is_some() && wrong.findings.is_empty(),
            kind => wrong.findings.iter().any(|finding| finding.kind == kind),
        };
        if !has_symptom || !right.findings.is_empty() {
            return Err(GONE);
        }
        let sanitized = sanitize(ir, &tracking(&self.tolerated));
        let examiner = self.examiner.iter().map(|build| (&*sanitized, build, self.all_checks()));
        // The host cannot count steps, but the witness has ended, so it should too.
        let brief = Settings { timeout: settings.timeout.or(Some(Duration::from_secs(5))), ..settings.clone() };
        let opinions: Vec<_> = examiner.chain(self.host.iter().map(|host| (ir, host, brief.clone()))).collect();
        let agrees = |(ir, build, settings): &(&str, &Build, Settings)| {
            self.clean_run(ir, build, plan, settings).is_ok_and(|run| agree(plan, &run, right))
        };
        if !in_parallel(&opinions, agrees).into_iter().all(|agrees| agrees) {
            return Err("the good builds do not agree on it");
        }
        Ok(match buffer.zip(first_wrong) {
            Some((buffer, index)) => {
                let start = index / EXPECTED_ELEMENTS * EXPECTED_ELEMENTS;
                let range = start..plan.buffers[buffer].count.min(start + EXPECTED_ELEMENTS);
                lab::expecting(plan, buffer, range, &right.buffers[buffer])
            }
            None => lab::launches_only(plan, usize::MAX),
        })
    }

    fn run(&self, ir: &str, build: &Build, plan: &Plan, settings: &Settings) -> Result<Run, String> {
        let key = (ir.to_owned(), lab::name(build));
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent().iter().find(|(other, _)| *other == key).map(|(_, built)| built.clone());
        let built = known.map_or_else(|| lab::compile_ir(ir, build), Ok).map_err(|error| error.to_string())?;
        recent().retain(|(other, _)| *other != key);
        recent().push_front((key, built.clone()));
        recent().truncate(RECENT_BUILDS);
        lab::run(built, plan, settings).map_err(|error| error.to_string())
    }

    fn clean_run(&self, ir: &str, build: &Build, plan: &Plan, settings: &Settings) -> Result<Run, String> {
        let run = self.run(ir, build, plan, settings)?;
        run.findings.first().map(|finding| finding.message.clone()).map_or(Ok(run), Err)
    }

    fn all_checks(&self) -> Settings {
        let checks = Checks { races: true, undefined: true, ..self.oracle.settings.checks };
        Settings { checks, ..self.oracle.settings.clone() }
    }

    /// Finds a build that runs the sanitized IR rightly, and the hazards that must be tolerated for that.
    fn choose_examiner(
        &mut self,
        subject: &Subject,
        suspect: &Suspect,
        plan: &Plan,
        right: &Run,
    ) -> Result<(), Obstacle> {
        // At O0 private memory stays memory, so reading it unwritten shows.
        let plain = Build { opt: Opt::O0, ..lab::with_passes(&self.bad, None) };
        let own = lab::for_target(&plain, plain.target.clone());
        let others = suspect.comparable(&own, wavecheck_toolchain::Language::LlvmText);
        let is_other_version = |build: &Build| build.llvm.bin() != own.llvm.bin();
        let others = others.into_iter().filter(|it| it.target != own.target || is_other_version(it));
        let mut builds: Vec<Build> = std::iter::once(own.clone()).chain(others).collect();
        builds.sort_by_key(|build| (build.target == Target::Host, is_other_version(build), build.target.is_spirv()));

        let (settings, mut complaints, mut has_other_back_end) = (self.all_checks(), Vec::new(), false);
        // One back end that shows the very finding under triage on all its targets may simply have the bug on all.
        let kind = self.oracle.symptom.kind;
        let is_damning = |complaints: &[Option<Finding>], has_other_back_end: bool| {
            let counts = |it: &Option<Finding>| it.as_ref().is_some_and(|it| has_other_back_end || it.kind != kind);
            complaints.len() > 1 && complaints.iter().all(Option::is_some) && complaints.iter().any(counts)
        };
        for build in builds {
            let run = |ir: &str| self.run(ir, &build, plan, &settings);
            let is_right = |run: &Run| run.findings.is_empty() && agree(plan, run, right);
            match run(&subject.ir) {
                Ok(run) if is_right(&run) => {}
                Ok(run) => {
                    has_other_back_end |= build.target.is_spirv() != own.target.is_spirv();
                    complaints.push(run.findings.into_iter().next());
                    continue;
                }
                Err(_) => continue,
            }
            // The host has no checks, so it does not overrule what all the others say.
            if build.target == Target::Host && is_damning(&complaints, has_other_back_end) {
                break;
            }
            let with = |treatment: &dyn Fn(Hazard) -> Treatment| run(&sanitize(&subject.ir, treatment));
            let mut occurring = BTreeSet::new();
            if !with(&|_| Treatment::Fault).is_ok_and(|run| is_right(&run)) {
                let faults = |only: Option<Hazard>| {
                    let run = with(&|it| if only == Some(it) { Treatment::Fault } else { Treatment::Ignore });
                    !run.is_ok_and(|run| run.findings.is_empty())
                };
                if faults(None) {
                    continue;
                }
                occurring = Hazard::ALL.into_iter().filter(|hazard| faults(Some(*hazard))).collect();
                let is_poison = occurring.iter().all(|hazard| hazard.is_poison());
                match is_poison.then(|| with(&tracking(&occurring))) {
                    Some(Ok(run)) if is_right(&run) => {}
                    Some(Err(_)) => continue,
                    _ => {
                        let deeds: Vec<&str> = occurring.iter().map(|hazard| hazard.description()).collect();
                        let what =
                            if deeds.is_empty() { "uses `undef` or `poison`".into() } else { deeds.join(", and ") };
                        return Err(Obstacle::Unsound(what));
                    }
                }
            }
            if build.target == Target::Host && complaints.iter().any(Option::is_some) {
                let caveat = "Only the host, which has no checks, runs the IR cleanly at O0. Read the reproducer for \
                    undefined behaviour.";
                self.caveats.push(caveat.into());
            }
            (self.examiner, self.tolerated) = (Some(build), occurring);
            return Ok(());
        }
        let is_of_the_source = |kind| matches!(kind, Kind::DataRace | Kind::UndefinedValue | Kind::OutOfBounds);
        let is_unanimous = is_damning(&complaints, has_other_back_end);
        match complaints.into_iter().flatten().next().filter(|first| is_unanimous && is_of_the_source(first.kind)) {
            Some(it) => Err(Obstacle::Unsound(format!(
                "has the finding {} at O0 on every target ({})",
                it.kind.name(),
                it.message
            ))),
            None => {
                let caveat = "No build could run the checks for undefined behaviour, so read the reproducer for it.";
                self.caveats.push(caveat.into());
                Ok(())
            }
        }
    }

    /// Counts what running does not show: undefined constants, null pointers that are addresses on AMDGPU, barriers
    /// that order no memory, and the complaints of LLVM's linter, such as a call whose convention differs from its callee's.
    fn count_suspicious(&self, ir: &str) -> [usize; 4] {
        let (module, mut constants) = (model(ir), 0);
        for item in &module.items {
            item.each_value(&mut |value| constants += usize::from(matches!(value, Value::Undef | Value::Poison)));
        }
        let operands = module.instructions().flat_map(|instruction| instruction.op.operands());
        let nulls = operands.filter(|it| it.value == Value::Null && matches!(it.ty.space(), Some(3 | 5))).count();
        let lint = || {
            let job = Job::new(&self.bad).ok()?;
            let path = job.write("ll", ir).ok()?;
            let stderr = job.step(job.tool("opt").ok()?.arg("-passes=lint").arg(path), "bc").ok()?.stderr;
            Some(stderr.lines().filter(|line| line.starts_with("Undefined behavior")).count())
        };
        let has_calls = module.calls().any(|call| call.name().is_none_or(|name| name.intrinsic().is_none()));
        [constants, nulls, missing_fences(&module), has_calls.then(lint).flatten().unwrap_or(0)]
    }
}

/// How many sides of AMDGPU's barriers have no fence. The compiler owes such a barrier no wait.
fn missing_fences(module: &Module) -> usize {
    fn intrinsic(op: &Op) -> Option<&str> {
        op.call()?.name()?.intrinsic()
    }
    let is_event = |op: &&Op| match op {
        Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Fence(_) => true,
        Op::Call(_) => !(op.has_result() && intrinsic(op).is_some()),
        other => other.is_terminator(),
    };
    let events: Vec<&Op> = module.instructions().map(|instruction| &instruction.op).filter(is_event).collect();
    let is_barrier = |op: &Op| intrinsic(op).is_some_and(|name| name.starts_with("amdgcn.s.barrier"));
    let is_fence_but = |op: &Op, ordering| matches!(op, Op::Fence(fence) if fence.ordering != ordering);
    let missing = |(at, _)| {
        let (before, after): (&[&Op], _) = events.split_at(at);
        let releases = before.last().is_some_and(|it| is_fence_but(it, Ordering::Acquire));
        let acquires = after.get(1).is_some_and(|it| is_fence_but(it, Ordering::Release));
        usize::from(!releases) + usize::from(!acquires)
    };
    events.iter().enumerate().filter(|(_, it)| is_barrier(it)).map(missing).sum()
}

fn tracking(tolerated: &BTreeSet<Hazard>) -> impl Fn(Hazard) -> Treatment {
    |hazard| if tolerated.contains(&hazard) { Treatment::Track } else { Treatment::Fault }
}

/// With no EXPECT left, its tolerance must move to the buffer.
fn set_tolerances(plan: &mut Plan, original: &Plan, is_inexact: bool) {
    for step in &original.steps {
        if let Step::Expect(expect) = step {
            let buffer = &mut plan.buffers[expect.slice.buffer];
            buffer.tolerance = expect.tolerance.or(buffer.tolerance);
        }
    }
    for buffer in plan.buffers.iter_mut().filter(|buffer| is_inexact && buffer.ty.is_float()) {
        buffer.tolerance.get_or_insert(INEXACT);
    }
}

fn first_difference(plan: &Plan, buffer: usize, a: &Run, b: &Run) -> Option<usize> {
    let wavecheck_plan::Buffer { ty, count, tolerance, .. } = plan.buffers[buffer];
    let (a, b) = (&a.buffers[buffer], &b.buffers[buffer]);
    (0..if a == b { 0 } else { count }).find(|&index| !ty.equal(ty.load(a, index), ty.load(b, index), tolerance))
}

fn agree(plan: &Plan, a: &Run, b: &Run) -> bool {
    (0..plan.buffers.len()).all(|buffer| first_difference(plan, buffer, a, b).is_none())
}

#[cfg(test)]
mod tests {
    use super::missing_fences;

    #[test]
    fn a_barrier_needs_a_fence_on_each_side() {
        let (release, acquire) =
            ("  fence syncscope(\"workgroup\") release", "  fence syncscope(\"workgroup\") acquire");
        let (barrier, store) = ("  tail call void @llvm.amdgcn.s.barrier()", "  store i32 0, ptr %p");
        let count = |lines: &[&str]| {
            missing_fences(&super::model(&format!("define void @f() {{ {} ret void }}", lines.join("\n") + "\n")))
        };
        assert_eq!(count(&[store, release, "  %a = add i32 1, 2", barrier, acquire, store]), 0);
        assert_eq!(count(&["  fence seq_cst", barrier, "  fence acq_rel"]), 0);
        assert_eq!(count(&[release, store, barrier, acquire]), 1);
        assert_eq!(count(&[release, barrier, acquire, barrier, acquire]), 1);
        assert_eq!(count(&[barrier]), 2);
    }
}
