//! Running a plan on some variants in step, and judging what they compute.
//!
//! After each launch, every variant is held to its reference, if it has one that still runs. Then the variants are
//! compared with each other, wherever no reference allows them to differ.

mod against_peers;
mod against_reference;
mod expectations;
mod precision;

use std::ops::Range;

pub use against_peers::Undecidable;
use wavecheck_plan::{Buffer, Launch, Plan, Slice, Step};
use wavecheck_reference::Cause;
use wavecheck_toolchain::Latitude;

use crate::compare::View;
use crate::{
    Class, Coverage, Error, Excuse, Executor, Finding, Kind, Report, Settings, Trace, Unanswered, Variant, allowed,
};

/// Finding the store behind a mismatch takes another run, so only this many get one.
const EXPLAINED_FINDINGS: usize = 3;

/// Runs the plan, checks its expectations on each variant, and compares the variants after each launch.
/// Also gives the latitude, with whatever the run added to it.
pub fn judge<'a>(
    variants: impl IntoIterator<Item = &'a Variant>,
    plan: &'a Plan,
    latitude: &Latitude,
    settings: &'a Settings,
) -> (Report, Latitude) {
    let variants: Vec<&Variant> = variants.into_iter().collect();
    let mut names: Vec<String> =
        variants.iter().filter(|variant| !variant.is_unasked()).map(|variant| variant.name.clone()).collect();
    let mut references = 0;
    names.retain(|name| name != "reference" || std::mem::replace(&mut references, 1) == 0);
    let mut judge = Judge {
        plan,
        settings,
        latitude: latitude.clone(),
        is_comparison: names.len() > 1,
        runs: Vec::new(),
        disagreements: Vec::new(),
        undefined: None,
        one_order: None,
        has_races: false,
        report: Report::default(),
        coverage: Coverage { variants: names, checks: settings.checks.names(), ..Coverage::default() },
    };
    for variant in variants {
        variant.executable.warnings().iter().for_each(|warning| judge.report.warn(warning.clone()));
        match variant.executable.start(plan, settings) {
            Ok(executor) => judge.runs.push(Run { variant, executor, wave_size: None, is_inexact: false }),
            Err(error) if error.class() == Class::BadInput && !variant.is_unasked() => {
                return (judge.located(variant, error).into(), judge.latitude);
            }
            Err(error) => judge.lose(variant, error),
        }
    }
    for step in &plan.steps {
        match step {
            _ if judge.asked().next().is_none() => break,
            // What follows a disagreement would only repeat it.
            Step::Launch(_) if !judge.disagreements.is_empty() => break,
            Step::Launch(launch) => {
                judge.launch(launch);
                judge.compare(launch);
            }
            Step::Expect(expect) => judge.expect(expect),
            Step::Print(slice) => judge.print(slice),
        }
    }
    judge.finish()
}

struct Run<'a> {
    variant: &'a Variant,
    executor: Box<dyn Executor + 'a>,
    wave_size: Option<u32>,
    /// Whether it has run something whose result may vary.
    is_inexact: bool,
}

impl Run<'_> {
    fn is_reference(&self) -> bool {
        self.variant.executable.as_reference().is_some()
    }

    fn view(&self, buffer: usize) -> View<'_> {
        View {
            name: &self.variant.name,
            is_reference: self.variant.executable.is_reference(),
            bytes: self.executor.buffer(buffer),
        }
    }
}

struct Judge<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    latitude: Latitude,
    is_comparison: bool,
    /// The variants that have not stopped.
    runs: Vec<Run<'a>>,
    /// Each buffer on which variants disagreed after the last launch. A failed `EXPECT` on it says more, and empties
    /// its entry.
    disagreements: Vec<(usize, Option<Result<Finding, Error>>)>,
    /// The undefined behaviour that a reference which nobody asked for has met.
    undefined: Option<Unanswered>,
    /// Why a reference with no builds beside it has followed only one order of work-items.
    one_order: Option<Unanswered>,
    /// Whether a reference that nobody asked for has met a race. The builds are then compared with each other where it has no answer.
    has_races: bool,
    report: Report,
    coverage: Coverage,
}

/// The bytes of an element.
fn bytes_of(buffer: &Buffer, index: usize) -> Range<usize> {
    index * buffer.ty.size()..(index + 1) * buffer.ty.size()
}

impl<'a> Judge<'a> {
    fn located(&self, variant: &Variant, error: Error) -> Error {
        if self.is_comparison && error.cause::<Unanswered>().is_none() { error.within(&variant.name) } else { error }
    }

    /// Records what stopped a variant.
    fn lose(&mut self, variant: &Variant, error: Error) {
        if !variant.is_unasked() || error.is_internal() {
            return self.report.stop(self.located(variant, error));
        }
        let undefined = error.cause::<Unanswered>().filter(|why| matches!(why.cause, Cause::Undefined(_)));
        self.undefined = self.undefined.take().or(undefined.cloned());
        // A plan that suits no variant is reported by the variants, and a trap by those that reach it.
        if error.cause::<Unanswered>().map_or(error.class() != Class::BadInput, |why| why.cause != Cause::Trap) {
            self.report.warn(format!("the reference is left out: {error}"));
        }
    }

    fn asked(&self) -> impl Iterator<Item = &Run<'a>> + Clone {
        self.runs.iter().filter(|run| !run.variant.is_unasked())
    }

    /// The runs of binaries, and of the host.
    fn builds(&self) -> impl Iterator<Item = &Run<'a>> + Clone {
        self.runs.iter().filter(|run| !run.is_reference())
    }

    /// Whether the builds that still run are more than copies of one binary.
    fn has_two_opinions(&self) -> bool {
        self.builds()
            .next()
            .is_some_and(|first| self.builds().skip(1).any(|run| !run.variant.is_same_code(first.variant)))
    }

    /// Runs that differ in this may rightly differ. The host has no waves, and its source is built for those of 64.
    fn class(&self, run: &Run) -> u32 {
        if self.latitude.sees_wave_size { run.wave_size.unwrap_or(64) } else { 0 }
    }

    /// The reference that a build is held to.
    fn reference_of(&self, build: &Run) -> Option<&Run<'a>> {
        self.runs.iter().find(|run| {
            run.is_reference() && run.variant.source == build.variant.source && self.class(run) == self.class(build)
        })
    }

    fn launch(&mut self, launch: &Launch) {
        self.coverage.launches += 1;
        let mut output = None;
        let mut runs = std::mem::take(&mut self.runs);
        // If the source itself is at fault, what its builds do says nothing. But a reference that nobody asked for is
        // slow, so it comes last, and only while there is a build to judge and no other has given up.
        runs.sort_by_key(|run| (run.variant.is_unasked(), !run.is_reference()));
        let mut has_given_up = false;
        for mut run in runs {
            if run.variant.is_unasked() && (has_given_up || self.runs.is_empty()) {
                continue;
            }
            let outcome = match run.executor.launch(launch) {
                Ok(outcome) => outcome,
                Err(error) => {
                    let ends_all = run.is_reference() && !run.variant.is_unasked() && error.class() == Class::BadInput;
                    has_given_up |=
                        error.cause::<Unanswered>().is_some_and(|why| matches!(why.cause, Cause::TooLong(_)));
                    self.lose(run.variant, error);
                    if ends_all {
                        return self.runs.clear();
                    }
                    continue;
                }
            };
            self.report.findings.extend(outcome.findings.into_iter().map(|finding| Finding {
                variants: vec![run.variant.name.clone()],
                kernel: Some(launch.kernel.clone()),
                statement: Some(launch.place.to_string()),
                ..finding
            }));
            self.report.excuse_hazards(self.settings.checks);
            if let Some(what) = outcome.unsupported {
                self.lose(run.variant, what.into());
            }
            if self.settings.trace.is_some() && !run.is_reference() {
                let (variant, statement) = (run.variant.name.clone(), launch.place.to_string());
                self.report.traces.push(Trace { variant, statement, steps: outcome.trace });
            }
            output = output.or((!run.is_reference()).then_some(outcome.output));
            self.latitude = std::mem::take(&mut self.latitude).union(&outcome.latitude);
            self.coverage.approximated.extend(outcome.approximated);
            run.wave_size = outcome.wave_size;
            run.is_inexact |= outcome.latitude.inexact.is_some();
            if let Some(why) = outcome.one_order {
                self.report
                    .warn(format!("{}: the order of work-items matters, and the reference ran only one", why.place));
                self.one_order = Some(why);
            }
            self.has_races |= outcome.has_races && run.variant.is_unasked();
            if !outcome.stopped {
                self.runs.push(run);
            }
        }
        self.report.output += &output.unwrap_or_default();
    }

    fn compare(&mut self, launch: &Launch) {
        let is_any_held = self.builds().any(|build| self.reference_of(build).is_some());
        self.coverage.by_reference |= is_any_held;
        let declared = self.plan.buffers.iter().take_while(|buffer| buffer.place.line <= launch.place.line);
        for index in 0..declared.count() {
            self.count(index);
            let found = match self.against_reference(launch, index) {
                Some(finding) => vec![Ok(finding)],
                None => self.against_peers(launch, index),
            };
            self.disagreements.extend(found.into_iter().map(|found| (index, Some(found))));
        }
        let is_alone =
            |run: &&Run| self.reference_of(run).is_none() && !self.builds().any(|other| self.is_peer(run, other));
        let alone: Vec<String> = self.builds().filter(is_alone).map(|run| run.variant.name.clone()).collect();
        self.coverage.left_out.extend(alone.into_iter().filter(|_| self.is_comparison));
    }

    /// Counts the elements that a launch wrote, and that something independent bounds.
    fn count(&mut self, index: usize) {
        let buffer = &self.plan.buffers[index];
        let mut references: Vec<&Run> = self.builds().filter_map(|build| self.reference_of(build)).collect();
        references.dedup_by(|a, b| std::ptr::eq(*a, *b));
        let has_peers = self.builds().any(|a| self.builds().any(|b| self.is_peer(a, b)));
        let writers: Vec<&Run> = self.runs.iter().filter(|run| run.executor.wrote(index, 0..buffer.size())).collect();
        if writers.is_empty() || references.is_empty() && !has_peers {
            return;
        }
        let (mut compared, mut free) = (0, 0);
        for element in
            (0..buffer.count).filter(|&nth| writers.iter().any(|run| run.executor.wrote(index, bytes_of(buffer, nth))))
        {
            let is_bounded = |run: &&Run| {
                let (contents, bytes) = (run.executor.allowed(index), bytes_of(buffer, element));
                contents
                    .is_some_and(|contents| contents.is_exact(bytes.clone()) || contents.allowed(bytes).is_bounded())
            };
            let is_compared = references.iter().any(is_bounded) || has_peers && self.must_agree(index, element);
            *if is_compared { &mut compared } else { &mut free } += 1;
        }
        self.coverage.values_compared += compared;
        self.coverage.values_free += free;
    }

    /// Records a mismatch, with the store of its first element: in a variant at fault, or else on each side.
    fn add_mismatch(&mut self, buffer: usize, mut finding: Finding) {
        let executor = |name: &String| Some(&self.runs.iter().find(|run| run.variant.name == *name)?.executor);
        let difference = finding.difference.as_ref().filter(|_| self.report.findings.len() < EXPLAINED_FINDINGS);
        if let Some((&index, sides)) =
            difference.and_then(|difference| Some((difference.indices.first()?, &difference.sides)))
        {
            if let Some(guilty) = finding.variants.first().and_then(executor) {
                finding.place = guilty.last_store(buffer, index);
                finding.history = if self.settings.histories { guilty.history(buffer, index) } else { Vec::new() };
            } else {
                let stores = sides
                    .iter()
                    .filter_map(|side| Some((&side.names[0], executor(&side.names[0])?.last_store(buffer, index)?)));
                finding.notes.extend(stores.map(|(name, store)| format!("{name} stored the first at {}", store.site)));
            }
        }
        self.report.findings.push(finding);
    }

    fn print(&mut self, slice: &Slice) {
        let Some(run) = self.builds().chain(self.asked()).next() else { return };
        let buffer = &self.plan.buffers[slice.buffer];
        let value = |index| match run.executor.allowed(slice.buffer) {
            Some(contents) => allowed::show(&contents.allowed(bytes_of(buffer, index)), buffer.ty).0,
            None => buffer.ty.show(buffer.ty.load(run.executor.buffer(slice.buffer), index)),
        };
        let values: Vec<String> = slice.range.clone().map(value).collect();
        self.report.output += &format!("{} = [{}]\n", slice.label, values.join(", "));
    }

    fn finish(mut self) -> (Report, Latitude) {
        for (buffer, entry) in std::mem::take(&mut self.disagreements) {
            match entry {
                Some(Ok(finding)) => self.add_mismatch(buffer, finding),
                Some(Err(error)) => self.report.stop(error),
                None => {}
            }
        }
        let approximated = Vec::from_iter(self.coverage.approximated.iter().cloned()).join(", ");
        for mismatch in self.report.findings.iter_mut().filter(|finding| finding.kind == Kind::Mismatch) {
            if !approximated.is_empty() {
                mismatch.notes.push(format!("these ran, and hardware only approximates them: {approximated}"));
            }
            if let Some(Unanswered { place, cause, .. }) = &self.undefined {
                mismatch.add_excuse(Excuse::UndefinedSource { place: place.clone(), cause: cause.clone() });
            }
        }
        if self.runs.iter().any(|run| run.variant.is_unasked()) {
            let note = match self.has_races {
                true => "the source may be at fault: the reference finds that the order of its work-items matters",
                false => "the reference finds no race in the source",
            };
            let races =
                self.report.findings.iter_mut().filter(|it| matches!(it.kind, Kind::DataRace | Kind::MemoryOrder));
            races.for_each(|finding| finding.notes.push(note.into()));
        }
        (Report { coverage: Some(self.coverage), ..self.report }, self.latitude)
    }
}
