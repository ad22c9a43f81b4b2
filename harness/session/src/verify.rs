//! From variants and a plan, or the lack of one, to a verdict.

use std::collections::BTreeSet;

use wavecheck_plan::{Plan, Step};
use wavecheck_toolchain::Latitude;

use crate::judge::judge;
use crate::made_up::{self, BadGuess};
use crate::{Checks, Class, Coverage, Error, Excuse, Failure, Finding, Kind, Report, Settings, Variant, Verdict};

/// What to run.
#[derive(Clone, Copy)]
pub enum Script<'a> {
    Plan(&'a Plan),
    /// A plan made up from the kernels' signatures. Their source, if there is one, tells their types best.
    MadeUp {
        source: &'a str,
    },
}

/// Runs a plan on each variant, and compares them if there are several.
pub fn verify(variants: Vec<Variant>, script: Script, latitude: &Latitude, settings: &Settings) -> Report {
    let _span = tracing::info_span!("verify", variants = variants.len()).entered();
    let copies = copies(&variants);
    let is_comparison = variants.len() > 1;
    let mut report = follow(variants, script, latitude, settings);
    let is_hollow =
        is_comparison && report.verdict() == Verdict::Pass && report.coverage.as_ref().is_some_and(Coverage::is_hollow);
    if is_hollow && copies.is_none() {
        report.warn(
            "no value was compared: the launches wrote none that the source fixes and that two sides have".into(),
        );
    }
    report.warnings.extend(copies);
    report
}

/// A warning that names the variants which are the same code as an earlier one.
fn copies(variants: &[Variant]) -> Option<String> {
    let pair = |(nth, copy): (usize, &Variant)| {
        let first = variants[..nth].iter().find(|first| first.is_same_code(copy))?;
        Some(format!("{} and {}", first.name, copy.name))
    };
    let pairs: Vec<String> = variants.iter().enumerate().filter_map(pair).collect();
    (!pairs.is_empty())
        .then(|| format!("comparing identical binaries proves nothing, and these are the same: {}", pairs.join("; ")))
}

fn follow(variants: Vec<Variant>, script: Script, latitude: &Latitude, settings: &Settings) -> Report {
    let source = match script {
        Script::Plan(plan) => return judge_fairly(variants, plan, latitude, settings),
        Script::MadeUp { source } => source,
    };
    let (plan, text) = match made_up::plan(&variants, source, settings.seed) {
        Ok(made) => made,
        Err(error) => return error.into(),
    };
    let mut report = judge_fairly(variants, &plan, latitude, settings);
    let wrote_nothing = report.verdict() == Verdict::Pass
        && report
            .coverage
            .as_ref()
            .is_some_and(|it| it.is_hollow() && it.left_out.is_empty() && (it.by_reference || it.variants.len() > 1));
    if let Some(why) = why_the_guess_was_wrong(&report).or(wrote_nothing.then_some(BadGuess::NothingCompared)) {
        report = Error::from(why).into();
    }
    Report { made_up_plan: Some(text), ..report }
}

/// Judges, and looks for innocent explanations of a disagreement.
fn judge_fairly(mut variants: Vec<Variant>, plan: &Plan, latitude: &Latitude, settings: &Settings) -> Report {
    if latitude.sees_wave_size {
        variants = with_every_wave_size(variants);
    }
    if let Some(shortage) = Shortage::of(variants.len(), plan, settings.checks) {
        return Error::from(shortage).into();
    }
    let (mut report, seen) = judge(&variants, plan, latitude, settings);
    if seen.sees_wave_size && !latitude.sees_wave_size && variants.len() > 1 {
        return judge_fairly(variants, plan, &seen, settings);
    }
    variants.retain(|variant| variant.executable.as_reference().is_none());
    let is_mismatch = |finding: &&mut Finding| may_be_excused(finding) && variants.len() > 1;
    let mut mismatches = report.findings.iter_mut().filter(is_mismatch).peekable();
    if mismatches.peek().is_some() && !settings.checks.undefined {
        let checks = Checks { undefined: true, ..Checks::NONE };
        // Variants are compared even on elements that an `EXPECT` skips.
        let mut bare = plan.clone();
        bare.steps.retain(|step| !matches!(step, Step::Expect(_)));
        let (again, _) = judge(&variants, &bare, &seen, &Settings { checks, ..settings.clone() });
        for mismatch in mismatches {
            let causes = again
                .findings
                .iter()
                .filter(|cause| cause.kind == Kind::UndefinedValue && cause.buffer == mismatch.buffer);
            let excuses: Vec<Excuse> = causes
                .map(|cause| Excuse::Undefined { variants: cause.variants.clone(), cause: cause.message.clone() })
                .collect();
            excuses.into_iter().for_each(|excuse| mismatch.add_excuse(excuse));
        }
    }
    if variants.len() > 1 && !settings.checks.races {
        mention_races(&mut report, &variants, plan, &seen, settings);
    }
    report
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{copies} copies of the buffers take {} MiB, which is over half of the {} MiB that ulimit allows; \
     raise that, or use smaller buffers, fewer builds or fewer checks",
    (copies * bytes) >> 20,
    cap >> 20
)]
struct Shortage {
    copies: u64,
    bytes: u64,
    cap: u64,
}

impl Shortage {
    fn of(variants: usize, plan: &Plan, checks: Checks) -> Option<Shortage> {
        let copies = variants as u64 * (1 + 3 * u64::from(checks.undefined) + 2 * u64::from(checks.approximations));
        let (bytes, cap) =
            (plan.buffers.iter().map(|it| it.size() as u64).sum(), wavecheck_device::limits::memory_cap()?);
        (copies * bytes > cap / 2).then_some(Shortage { copies, bytes, cap })
    }
}

impl Failure for Shortage {
    fn class(&self) -> Class {
        Class::Machine
    }
}

fn may_be_excused(finding: &Finding) -> bool {
    finding.kind == Kind::Mismatch && !finding.is_by_reference
}

/// Builds of a kernel that races may differ with no fault of the compiler's.
fn mention_races(report: &mut Report, variants: &[Variant], plan: &Plan, latitude: &Latitude, settings: &Settings) {
    let mut mismatches = report.findings.iter_mut().filter(|finding| may_be_excused(finding)).peekable();
    if mismatches.peek().is_none() {
        return;
    }
    let checks = Checks { races: true, ..Checks::NONE };
    let (again, _) = judge(variants, plan, latitude, &Settings { checks, ..settings.clone() });
    let races: Vec<_> = again.findings.iter().filter(|finding| finding.kind == Kind::DataRace).collect();
    let racing: BTreeSet<&String> = races.iter().flat_map(|race| &race.variants).collect();
    for mismatch in mismatches {
        let Some(race) = races.iter().find(|race| race.buffer == mismatch.buffer).or(races.first()) else { return };
        let excuse = Excuse::Race { variants: racing.iter().copied().cloned().collect(), cause: race.message.clone() };
        // A race that one build has alone may be the very bug, such as a barrier that was dropped.
        if racing.len() > 1 { mismatch.add_excuse(excuse) } else { mismatch.notes.push(excuse.to_string()) }
    }
}

/// Replaces each variant whose wave size is free by one for each size that the others have.
fn with_every_wave_size(variants: Vec<Variant>) -> Vec<Variant> {
    let sizes = |variants: &mut dyn Iterator<Item = &Variant>| -> BTreeSet<u32> {
        variants
            .filter(|variant| !variant.executable.is_reference())
            .flat_map(|variant| variant.executable.kernels())
            .map(|kernel| kernel.wave_size)
            .collect()
    };
    let expand = |variant: Variant, sizes: &BTreeSet<u32>| {
        let is_reference = variant.executable.is_reference();
        let sized = |&size| {
            let name = if is_reference { variant.name.clone() } else { format!("{} wave{size}", variant.name) };
            Some(Variant { name, executable: variant.executable.with_wave_size(size)?, source: variant.source })
        };
        let copies: Vec<Variant> = sizes.iter().filter_map(sized).collect();
        if copies.is_empty() { vec![variant] } else { copies }
    };
    let fixed = sizes(&mut variants.iter().filter(|variant| variant.executable.with_wave_size(64).is_none()));
    let (references, builds): (Vec<Variant>, Vec<Variant>) =
        variants.into_iter().partition(|it| it.executable.as_reference().is_some());
    let mut all: Vec<Variant> = builds.into_iter().flat_map(|build| expand(build, &fixed)).collect();
    for reference in references {
        let wanted = sizes(&mut all.iter().filter(|build| build.source == reference.source));
        all.extend(expand(reference, &wanted));
    }
    all
}

/// Why the findings of a made-up plan say more about the plan than about the code, if they do.
fn why_the_guess_was_wrong(report: &Report) -> Option<BadGuess> {
    let faults = || {
        let of_any_kernel = [Kind::Mismatch, Kind::MissingWait, Kind::Hazard, Kind::AbiViolation];
        report.findings.iter().filter(move |finding| !of_any_kernel.contains(&finding.kind))
    };
    let variants = &report.coverage.as_ref()?.variants;
    if variants.iter().all(|variant| faults().any(|fault| fault.variants.contains(variant))) {
        let fault = faults().next()?;
        return Some(BadGuess::Faults { kind: fault.kind, message: fault.message.clone() });
    }
    let first = report.findings.first()?.excuse.clone()?;
    report.findings.iter().all(|finding| finding.excuse.is_some()).then_some(BadGuess::Excused(first))
}
