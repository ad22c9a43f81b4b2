//! Running a plan on some variants in step, and judging what they compute.

use std::collections::BTreeMap;

use wavecheck_plan::{Buffer, Expect, Expected, Launch, Plan, Slice, Step, Type};
use wavecheck_toolchain::Latitude;

use crate::compare::{self, View};
use crate::{
    Class, Correction, Coverage, Error, Excuse, Executor, Failure, Finding, Kind, Report, Settings, Trace, Variant,
};

/// Finding the store behind a mismatch takes another run, so only this many get one.
const EXPLAINED_FINDINGS: usize = 3;

/// Runs the plan, checks its expectations on each variant, and compares the variants after each launch.
/// Also gives the latitude, with whatever the run added to it.
pub fn judge(variants: &[Variant], plan: &Plan, latitude: &Latitude, settings: &Settings) -> (Report, Latitude) {
    let mut judge = Judge {
        plan,
        settings,
        latitude: latitude.clone(),
        is_comparison: variants.len() > 1,
        runs: Vec::new(),
        disagreements: Vec::new(),
        report: Report::default(),
        coverage: Coverage {
            variants: variants.iter().map(|variant| variant.name.clone()).collect(),
            checks: settings.checks.names(),
            ..Coverage::default()
        },
    };
    for variant in variants {
        variant.executable.warnings().iter().for_each(|warning| judge.report.warn(warning.clone()));
        match variant.executable.start(plan, settings) {
            Ok(executor) => judge.runs.push(Run { variant, executor, wave_size: None }),
            Err(error) if error.class() == Class::BadInput => {
                return (judge.located(variant, error).into(), judge.latitude);
            }
            Err(error) => judge.stop(judge.located(variant, error)),
        }
    }
    for step in &plan.steps {
        match step {
            _ if judge.runs.is_empty() => break,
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

/// A disagreement that proves nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Undecidable {
    #[error("the kernel can see its wave size, and no two variants have the same one; add one that does")]
    WaveSizes,
    #[error(
        "the variants differ in `{buffer}` by up to {ulps} ulp, which proves nothing, since {cause} lets results vary; \
         say how much is allowed, as in `TOLERANCE: {buffer} within {} ulp`",
        (*ulps).clamp(2, 64).next_power_of_two()
    )]
    Inexact { buffer: String, ulps: u64, cause: String },
}

impl Failure for Undecidable {
    fn class(&self) -> Class {
        Class::BadInput
    }
}

struct Run<'a> {
    variant: &'a Variant,
    executor: Box<dyn Executor + 'a>,
    wave_size: Option<u32>,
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
    report: Report,
    coverage: Coverage,
}

impl Judge<'_> {
    fn located(&self, variant: &Variant, error: Error) -> Error {
        if self.is_comparison { error.within(&variant.name) } else { error }
    }

    fn stop(&mut self, error: Error) {
        self.report.stop(error);
    }

    /// Whether the variants that still run are more than copies of one binary.
    fn has_two_opinions(&self) -> bool {
        self.runs.iter().skip(1).any(|run| !run.variant.is_same_code(self.runs[0].variant))
    }

    fn launch(&mut self, launch: &Launch) {
        self.coverage.launches += 1;
        let mut has_printed = false;
        for mut run in std::mem::take(&mut self.runs) {
            let outcome = match run.executor.launch(launch) {
                Ok(outcome) => outcome,
                Err(error) => {
                    self.stop(self.located(run.variant, error));
                    continue;
                }
            };
            self.report.findings.extend(outcome.findings.into_iter().map(|finding| Finding {
                variants: vec![run.variant.name.clone()],
                kernel: Some(launch.kernel.clone()),
                statement: Some(launch.place.to_string()),
                ..finding
            }));
            if let Some(what) = outcome.unsupported {
                self.stop(self.located(run.variant, what.into()));
            }
            if self.settings.trace.is_some() {
                let (variant, statement) = (run.variant.name.clone(), launch.place.to_string());
                self.report.traces.push(Trace { variant, statement, steps: outcome.trace });
            }
            if !std::mem::replace(&mut has_printed, true) {
                self.report.output += &outcome.output;
            }
            self.latitude = std::mem::take(&mut self.latitude).union(&outcome.latitude);
            self.coverage.approximated.extend(outcome.approximated);
            run.wave_size = outcome.wave_size;
            if !outcome.stopped {
                self.runs.push(run);
            }
        }
    }

    fn compare(&mut self, launch: &Launch) {
        let mut classes: BTreeMap<Option<u32>, Vec<&Run>> = BTreeMap::new();
        for run in &self.runs {
            classes.entry(run.wave_size.filter(|_| self.latitude.sees_wave_size)).or_default().push(run);
        }
        let is_each_alone = classes.len() > 1 && classes.len() == self.runs.len();
        let has_two_opinions = self.has_two_opinions();
        let declared = self.plan.buffers.iter().take_while(|buffer| buffer.place.line <= launch.place.line);
        for (index, buffer) in declared.enumerate().filter(|_| has_two_opinions) {
            let agree = |a: &[u8], b: &[u8]| compare::agree(buffer, a, b);
            let all_agree = compare::groups(&views(&self.runs, index), agree).len() == 1;
            if all_agree || !is_each_alone {
                self.coverage.values_compared += buffer.count as u64;
            }
            if all_agree {
                continue;
            }
            if is_each_alone && self.plan.expects().next().is_none() {
                let error = Error::from(Undecidable::WaveSizes).within(&launch.place);
                self.disagreements.push((index, Some(Err(error))));
            }
            for class in classes.values() {
                let views = views(class.iter().copied(), index);
                let groups = compare::groups(&views, agree);
                if groups.len() > 1 {
                    let finding = self.disagreement(launch, buffer, &views, &groups);
                    self.disagreements.push((index, Some(finding)));
                }
            }
        }
    }

    fn disagreement(
        &self,
        launch: &Launch,
        buffer: &Buffer,
        views: &[View],
        groups: &[Vec<View>],
    ) -> Result<Finding, Error> {
        let (name, ty) = (&buffer.name, buffer.ty);
        let differing = compare::differing(buffer, views);
        if let (true, None, Some(cause)) = (ty.is_float(), buffer.tolerance, &self.latitude.inexact) {
            let distances = differing.flat_map(|index| {
                views
                    .iter()
                    .map(move |view| ty.steps_between(ty.load(views[0].bytes, index), ty.load(view.bytes, index)))
            });
            let ulps = distances.max().unwrap_or(0);
            let why = Undecidable::Inexact { buffer: name.clone(), ulps, cause: cause.clone() };
            return Err(Error::from(why).within(&launch.place));
        }
        let difference = compare::difference(buffer, differing.clone(), groups, buffer.tolerance);
        let has_reference = |group: &&Vec<View>| group.iter().any(|view| view.is_reference);
        let blamed: Vec<String> = match groups.iter().find(has_reference) {
            Some(_) => {
                groups.iter().filter(|group| !has_reference(group)).flatten().map(|view| view.name.into()).collect()
            }
            None => Vec::new(),
        };
        let who = if blamed.is_empty() {
            "the variants disagree".into()
        } else {
            format!("the host contradicts {}", blamed.join(", "))
        };
        let mut finding = Finding {
            kind: Kind::Mismatch,
            message: format!("{who} on {} of the {} elements of `{name}`", difference.count, buffer.count),
            variants: blamed,
            statement: Some(launch.place.to_string()),
            kernel: Some(launch.kernel.clone()),
            buffer: Some(name.clone()),
            index: difference.indices.first().map(|&index| index as i64),
            difference: Some(difference),
            ..Finding::default()
        };
        if let Some(ty) = compare::only_nans(buffer, views) {
            finding.add_excuse(Excuse::OnlyNans(ty));
        }
        Ok(finding)
    }

    fn expect(&mut self, expect: &Expect) {
        let buffer = &self.plan.buffers[expect.slice.buffer];
        let (ty, views) = (buffer.ty, views(&self.runs, expect.slice.buffer));
        let checked = expect.elements().count();
        self.coverage.values_expected += (checked * views.len()) as u64;
        let holds =
            |view: &View, (index, bits): (usize, u64)| ty.equal(ty.load(view.bytes, index), bits, expect.tolerance);
        let wrong: Vec<String> = views
            .iter()
            .filter(|view| !expect.elements().all(|element| holds(view, element)))
            .map(|view| view.name.into())
            .collect();
        if wrong.is_empty() {
            return;
        }
        let failures = || expect.elements().filter(|&element| !views.iter().all(|view| holds(view, element)));
        let same =
            |a: &[u8], b: &[u8]| failures().all(|(index, _)| ty.equal(ty.load(a, index), ty.load(b, index), None));
        let groups = compare::groups(&views, same);
        let mut difference = compare::difference(buffer, failures().map(|(index, _)| index), &groups, expect.tolerance);
        let expected = failures().take(difference.indices.len()).map(|(_, bits)| bits);
        difference.sides.insert(0, compare::side(buffer, vec!["expected".into()], expected));

        let all_agree =
            self.has_two_opinions() && compare::groups(&views, |a, b| compare::agree(buffer, a, b)).len() == 1;
        if all_agree {
            self.report.corrections.extend(corrections(expect, ty, views[0].bytes));
        }
        let launch = self.plan.launches().take_while(|launch| launch.place.line <= expect.place.line).last();
        let place = if self.is_comparison { format!(" in {}", wrong.join(", ")) } else { String::new() };
        let finding = Finding {
            kind: Kind::Mismatch,
            message: format!(
                "`{}` is not as expected{place}: {} of {checked} elements differ",
                expect.slice.label, difference.count
            ),
            variants: wrong,
            statement: Some(expect.place.to_string()),
            kernel: launch.map(|launch| launch.kernel.clone()),
            buffer: Some(buffer.name.clone()),
            index: difference.indices.first().map(|&index| index as i64),
            difference: Some(difference),
            is_correctable: all_agree,
            ..Finding::default()
        };
        self.add_mismatch(expect.slice.buffer, finding);
        self.disagreements
            .iter_mut()
            .filter(|(index, _)| *index == expect.slice.buffer)
            .for_each(|(_, entry)| *entry = None);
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
        let (ty, bytes) = (self.plan.buffers[slice.buffer].ty, self.runs[0].executor.buffer(slice.buffer));
        let values: Vec<String> = slice.range.clone().map(|index| ty.show(ty.load(bytes, index))).collect();
        self.report.output += &format!("{} = [{}]\n", slice.label, values.join(", "));
    }

    fn finish(mut self) -> (Report, Latitude) {
        for (buffer, entry) in std::mem::take(&mut self.disagreements) {
            match entry {
                Some(Ok(finding)) => self.add_mismatch(buffer, finding),
                Some(Err(error)) => self.stop(error),
                None => {}
            }
        }
        let approximated = Vec::from_iter(self.coverage.approximated.iter().cloned()).join(", ");
        let mismatches = self.report.findings.iter_mut().filter(|finding| finding.kind == Kind::Mismatch);
        for mismatch in mismatches.filter(|_| !approximated.is_empty()) {
            mismatch.notes.push(format!("these ran, and hardware only approximates them: {approximated}"));
        }
        (Report { coverage: Some(self.coverage), ..self.report }, self.latitude)
    }
}

fn views<'r, 'a: 'r>(runs: impl IntoIterator<Item = &'r Run<'a>>, buffer: usize) -> Vec<View<'r>> {
    let view = |run: &'r Run| View {
        name: &run.variant.name,
        is_reference: run.variant.executable.is_reference(),
        bytes: run.executor.buffer(buffer),
    };
    runs.into_iter().map(view).collect()
}

/// The edits that would make an expectation hold for `actual`.
fn corrections(expect: &Expect, ty: Type, actual: &[u8]) -> Vec<Correction> {
    let found = |index| ty.load(actual, index);
    match expect.values {
        Expected::Each(_) => std::iter::zip(expect.elements(), &expect.spans)
            .filter(|&((index, bits), _)| !ty.equal(found(index), bits, expect.tolerance))
            .map(|((index, _), span)| Correction { span: span.clone(), text: ty.show(found(index)) })
            .collect(),
        Expected::All(_) => {
            let values: Vec<String> = expect.slice.range.clone().map(|index| ty.show(found(index))).collect();
            let is_one_value = values.iter().all(|value| *value == values[0]);
            let text = if is_one_value { values[0].clone() } else { format!("[{}]", values.join(", ")) };
            vec![Correction { span: expect.spans[0].clone(), text }]
        }
    }
}
