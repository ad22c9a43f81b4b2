//! From variants and a plan, or the lack of one, to a verdict.

use std::collections::BTreeSet;

use wavecheck_plan::Plan;
use wavecheck_toolchain::Latitude;

use crate::judge::{ONLY_NANS, judge};
use crate::{Checks, Error, Kind, Report, Settings, Variant, made_up};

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
    let source = match script {
        Script::Plan(plan) => return judge_fairly(variants, plan, latitude, settings),
        Script::MadeUp { source } => source,
    };
    let (plan, text) = match made_up::plan(&variants, source, settings.seed) {
        Ok(made) => made,
        Err(error) => return error.into(),
    };
    let mut report = judge_fairly(variants, &plan, latitude, settings);
    if let Some(why) = why_the_guess_was_wrong(&report) {
        let advice =
            "Write a plan, perhaps starting from that one, and give it with --plan or in the source's comments";
        report = Error::BadInput(format!("the made-up plan does not suit the kernel: {why}. {advice}")).into();
    }
    Report { made_up_plan: Some(text), ..report }
}

const UNDEFINED: &str = "these values depend on undefined state";

/// Judges, and looks for innocent explanations of a disagreement.
fn judge_fairly(mut variants: Vec<Variant>, plan: &Plan, latitude: &Latitude, settings: &Settings) -> Report {
    if latitude.sees_wave_size {
        variants = with_every_wave_size(variants);
    }
    let (mut report, seen) = judge(&variants, plan, latitude, settings);
    if seen.sees_wave_size && !latitude.sees_wave_size && variants.len() > 1 {
        return judge_fairly(variants, plan, &seen, settings);
    }
    let is_mismatch = |finding: &&mut crate::Finding| finding.kind == Kind::Mismatch;
    let mut mismatches = report.findings.iter_mut().filter(is_mismatch).peekable();
    if mismatches.peek().is_some() && variants.len() > 1 && !settings.checks.undefined {
        let checks = Checks { undefined: true, ..Checks::NONE };
        let (again, _) = judge(&variants, plan, &seen, &Settings { checks, ..settings.clone() });
        for mismatch in mismatches {
            let causes = again
                .findings
                .iter()
                .filter(|cause| cause.kind == Kind::UndefinedValue && cause.buffer == mismatch.buffer);
            mismatch
                .notes
                .extend(causes.map(|cause| format!("{UNDEFINED} in {}: {}", cause.variants.join(", "), cause.message)));
        }
    }
    report
}

/// Replaces each variant whose wave size is free by one for each size that the others have.
fn with_every_wave_size(variants: Vec<Variant>) -> Vec<Variant> {
    let fixed = variants
        .iter()
        .filter(|variant| !variant.executable.is_reference() && variant.executable.with_wave_size(64).is_none());
    let sizes: BTreeSet<u32> =
        fixed.flat_map(|variant| variant.executable.kernels()).map(|kernel| kernel.wave_size).collect();
    let expand = |variant: Variant| {
        let sized = |&size| {
            Some(Variant {
                name: format!("{} wave{size}", variant.name),
                executable: variant.executable.with_wave_size(size)?,
            })
        };
        let copies: Vec<Variant> = sizes.iter().filter_map(sized).collect();
        if copies.is_empty() { vec![variant] } else { copies }
    };
    variants.into_iter().flat_map(expand).collect()
}

/// Why the findings of a made-up plan say more about the plan than about the code, if they do.
fn why_the_guess_was_wrong(report: &Report) -> Option<String> {
    let faults = || {
        let of_any_kernel = [Kind::Mismatch, Kind::MissingWait, Kind::AbiViolation];
        report.findings.iter().filter(move |finding| !of_any_kernel.contains(&finding.kind))
    };
    let variants = &report.coverage.as_ref()?.variants;
    if variants.iter().all(|variant| faults().any(|fault| fault.variants.contains(variant))) {
        let fault = faults().next()?;
        return Some(format!("it faults in every variant ({}: {})", fault.kind.name(), fault.message));
    }
    let mut excuses = report
        .findings
        .iter()
        .map(|finding| finding.notes.iter().find(|note| *note == ONLY_NANS || note.starts_with(UNDEFINED)));
    let first = excuses.next()??;
    excuses.all(|excuse| excuse.is_some()).then(|| format!("the variants differ, but {first}"))
}
