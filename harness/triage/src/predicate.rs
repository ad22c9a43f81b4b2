//! Deciding whether a smaller kernel and plan still show the bug, and nothing but the bug.
//!
//! A candidate passes when the bad build has the same kind of finding, a witness that is as like it as possible has
//! none, and the candidate is sound. It is sound when the reference finds no undefined behaviour in it, allows the
//! witness's values and not the bad build's, and when LLVM's linter has no new complaint. Where the reference cannot run
//! the IR, the witness has every check on and the host must agree with it.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use wavecheck_llvm_ir::{Module, Op, Ordering, Value};
use wavecheck_plan::{Plan, Step, Tolerance};
use wavecheck_session::{Built, Checks, Error, Kind, Settings};
use wavecheck_toolchain::process::in_parallel;
use wavecheck_toolchain::{Build, Job, Target};

use crate::lab::{self, Oracle, Run};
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
    /// The reference, or else the host, unless that is the witness.
    examiner: Option<Build>,
    /// Whether the start has no race and stores no undefined value, so that a candidate may not either.
    is_defined: bool,
    /// What the start has of each thing that a candidate may not gain.
    suspicious: [usize; 4],
    /// The latest builds, by IR and name, since a plan shrinks on IR that does not change.
    recent: Mutex<VecDeque<((String, String), Built)>>,
    pub caveats: Vec<String>,
}

/// Why there can be no reduction.
pub enum Obstacle {
    /// The IR is at fault itself. This follows "the IR".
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
            examiner: None,
            is_defined: false,
            suspicious: [0; 4],
            recent: Mutex::default(),
            caveats: Vec::new(),
        };
        if suspect.oracle.symptom.is_crash() {
            return Ok((predicate, Plan::default()));
        }
        let mut plan = lab::launches_only(&suspect.oracle.plan, usize::MAX);
        let [on_host, reference] = [Target::Host, Target::Reference].map(|it| lab::for_target(&subject.build, it));
        let meaning = predicate.meaning(subject, suspect, &reference, &plan)?;
        let Opinions { host, good, .. } = subject.opinions(suspect);
        let good = good.into_iter().chain(meaning.is_some().then_some(reference.clone()));
        let mut good = good.chain(host.is_right().then_some(on_host));
        let witness = good.next().ok_or(Obstacle::Other("no other build gets this IR right".into()))?;
        let cannot = |why: String| Obstacle::Other(format!("{} does not run it again: {why}", lab::name(&witness)));
        let right = predicate.clean_run(&subject.ir, &witness, &plan, &predicate.oracle.settings).map_err(cannot)?;
        set_tolerances(&mut plan, &suspect.oracle.plan, right.is_inexact && meaning.is_none());
        (predicate.witness, predicate.examiner) =
            (Some(witness), if meaning.is_some() { Some(reference) } else { good.next() });
        predicate.is_defined = meaning.as_ref().is_some_and(is_defined);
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
        let examiner = self.examiner.as_ref();
        // The reference needs no compiler, so what it rejects costs little.
        let meaning = examiner
            .filter(|it| it.target == Target::Reference)
            .map(|it| self.clean_run(ir, it, plan, &self.patient()));
        let meaning =
            meaning.transpose().ok().filter(|it| it.as_ref().is_none_or(|it| is_defined(it) || !self.is_defined));
        let meaning = meaning.ok_or("it has gained undefined behaviour")?;
        let strict = if meaning.is_some() { self.patient() } else { self.all_checks() };
        // A run's values stay on their thread, so only the compilers work side by side.
        let binaries = Vec::from_iter([&self.bad, witness].into_iter().filter(|it| it.target != Target::Reference));
        if in_parallel(&binaries, |build| self.built(ir, build).is_err()).contains(&true) {
            return Err("it cannot be built");
        }
        let of_witness = if witness.target.has_binary() && meaning.is_some() { settings } else { &strict };
        let runs = [self.run(ir, &self.bad, plan, settings), self.run(ir, witness, plan, of_witness)];
        let [Ok(wrong), Ok(right)] = &runs[..] else { return Err("it cannot be run") };
        let buffer = plan.buffers.iter().position(|buffer| Some(&buffer.name) == self.buffer.as_ref());
        let first_wrong =
            buffer.and_then(|buffer| first_forbidden(plan, buffer, meaning.as_ref().unwrap_or(right), wrong));
        let has_symptom = match self.oracle.symptom.kind {
            Kind::Mismatch => first_wrong.is_some() && wrong.findings.is_empty(),
            kind => wrong.findings.iter().any(|finding| finding.kind == kind),
        };
        if !has_symptom {
            return Err(GONE);
        } else if !right.findings.is_empty() {
            return Err("the good build has a finding too");
        }
        // The host cannot count steps, but the witness has ended, so it should too.
        let brief = Settings { timeout: settings.timeout.or(Some(Duration::from_secs(5))), ..settings.clone() };
        let is_confirmed = match (&meaning, examiner) {
            (Some(meaning), _) => !witness.target.has_binary() || agree(plan, meaning, right),
            (None, Some(host)) => self.clean_run(ir, host, plan, &brief).is_ok_and(|run| agree(plan, &run, right)),
            (None, None) => true,
        };
        if !is_confirmed {
            return Err("the good builds do not agree on it");
        }
        Ok(match buffer.zip(first_wrong) {
            Some((buffer, index)) => {
                let start = index / EXPECTED_ELEMENTS * EXPECTED_ELEMENTS;
                let range = start..plan.buffers[buffer].count.min(start + EXPECTED_ELEMENTS);
                let mut values = meaning.iter().chain([right]).map(|run| &run.buffers[buffer]);
                let values = values.find(|it| it.exact(index).is_some()).ok_or("no one value can be expected")?;
                lab::expecting(plan, buffer, range, values)
            }
            None => lab::launches_only(plan, usize::MAX),
        })
    }

    fn run(&self, ir: &str, build: &Build, plan: &Plan, settings: &Settings) -> Result<Run, Error> {
        lab::run(self.built(ir, build)?, plan, settings)
    }

    fn built(&self, ir: &str, build: &Build) -> lab::Compiled {
        if build.target == Target::Reference {
            return lab::reference(&lab::ir_source(ir), &self.bad);
        }
        let key = (ir.to_owned(), lab::name(build));
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent().iter().find(|(other, _)| *other == key).map(|(_, built)| built.clone());
        let built = known.map_or_else(|| lab::compile_ir(ir, build), Ok)?;
        recent().retain(|(other, _)| *other != key);
        recent().push_front((key, built.clone()));
        recent().truncate(RECENT_BUILDS);
        Ok(built)
    }

    fn clean_run(&self, ir: &str, build: &Build, plan: &Plan, settings: &Settings) -> Result<Run, String> {
        let run = self.run(ir, build, plan, settings).map_err(|error| error.to_string())?;
        run.findings.first().map(|finding| finding.message.clone()).map_or(Ok(run), Err)
    }

    fn all_checks(&self) -> Settings {
        let checks = Checks { races: true, undefined: true, ..self.oracle.settings.checks };
        Settings { checks, ..self.oracle.settings.clone() }
    }

    /// The reference counts a step for each work-item, where a binary counts one for the wave.
    fn patient(&self) -> Settings {
        let settings = self.oracle.settings.clone();
        Settings { max_steps: settings.max_steps.map(|steps| steps.saturating_mul(64)), ..settings }
    }

    /// What the reference makes of the start, if it can run it.
    fn meaning(
        &mut self,
        subject: &Subject,
        suspect: &Suspect,
        reference: &Build,
        plan: &Plan,
    ) -> Result<Option<Run>, Obstacle> {
        let run = match self.run(&subject.ir, reference, plan, &self.patient()) {
            Ok(run) => run,
            Err(error) => {
                if let Some(why) = lab::undefined(&error) {
                    return Err(Obstacle::Unsound(format!("has {}", why.brief())));
                }
                let why = lab::gist(&error.to_string());
                self.caveats.push(format!(
                    "Read the reproducer for undefined behaviour, since the reference has no answer: {why}."
                ));
                return Ok(None);
            }
        };
        let buffer = plan.buffers.iter().position(|buffer| Some(&buffer.name) == suspect.finding.buffer.as_ref());
        let is_allowed = match (self.oracle.symptom.kind, buffer) {
            (Kind::Mismatch, Some(buffer)) => {
                let bad = self.run(&subject.ir, &self.bad, plan, &self.oracle.settings);
                bad.is_ok_and(|bad| first_forbidden(plan, buffer, &run, &bad).is_none())
            }
            (Kind::UndefinedValue, Some(buffer)) => run.buffers[buffer].undefined().next().is_some(),
            (Kind::DataRace, _) => run.has_races,
            (Kind::Trap, _) => !run.findings.is_empty(),
            _ => false,
        };
        let why = match buffer.and_then(|buffer| run.buffers[buffer].undefined().next()) {
            _ if !is_allowed => return Ok(Some(run)),
            _ if run.has_races => "depends on the order of its work-items",
            Some(_) => "stores poison or an undefined value, as signed overflow in C makes",
            None => "allows what the build did",
        };
        Err(Obstacle::Unsound(why.into()))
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

fn is_defined(run: &Run) -> bool {
    !run.has_races && run.buffers.iter().all(|values| values.undefined().next().is_none())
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

fn first_forbidden(plan: &Plan, buffer: usize, right: &Run, found: &Run) -> Option<usize> {
    right.buffers[buffer].first_forbidden(&found.buffers[buffer], plan.buffers[buffer].tolerance)
}

fn agree(plan: &Plan, right: &Run, found: &Run) -> bool {
    (0..plan.buffers.len()).all(|buffer| first_forbidden(plan, buffer, right, found).is_none())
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
