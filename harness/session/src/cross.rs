//! Building a source in several ways, and comparing the builds.

use wavecheck_plan::Plan;
use wavecheck_toolchain::process::in_parallel;
use wavecheck_toolchain::{self as toolchain, BadInput, Build, Latitude, Source, Target, spirv_passes, validate_spirv};

use crate::references::References;
use crate::{Built, Class, Error, Failure, Finding, Kind, Report, Script, Settings, Variant, verify};

/// Compiles a source for each build, and verifies the results. A build whose compiler crashes is a finding. Whatever
/// becomes of one build, the others still run.
pub fn cross(source: &Source, builds: &[Build], plan: Option<&Plan>, settings: &Settings) -> Report {
    let is_named = builds.iter().any(|build| build.target == Target::Reference);
    let references = References::of(source, builds, is_named);
    let builds: &[Build] = &Vec::from_iter(builds.iter().filter(|build| build.target != Target::Reference).cloned());
    let baselines: Vec<Build> = builds.iter().filter_map(Build::without_passes).collect();
    let [asked, unasked] =
        [builds, &baselines].map(|builds| in_parallel(builds, |build| Built::compile(source, build)));
    let (mut members, mut aside) = (Vec::new(), Report::default());
    let is_any_built = asked.iter().any(Result::is_ok);
    for (build, outcome) in std::iter::zip(builds, asked) {
        let name = name_among(build, builds);
        match outcome {
            Ok(built) => {
                examine(&built, build, &name, settings, &mut aside);
                members.push(Member { name, built, source: references.number_of(build) });
            }
            Err(error) => match error.crash() {
                Some(crash) => aside.findings.push(Finding::crash(name, crash)),
                None if is_any_built && is_refusal(&error) => aside.stop(Error::from(Unbuildable(error)).within(name)),
                // Every build has the same complaint about a source that none takes.
                None if aside.error.is_some() && is_refusal(&error) => {}
                None => aside.stop(error.within(name)),
            },
        }
    }
    let mut extras = Vec::new();
    for (build, outcome) in builds.iter().filter(|build| build.without_passes().is_some()).zip(unasked) {
        let name = format!("{} {}", name_among(build, builds), build.what_a_baseline_lacks());
        match outcome {
            Err(error) if error.is_internal() => aside.stop(error),
            Err(error) if is_any_built => aside.warn(format!("{name} is left out: {error}")),
            Err(_) => {}
            // Passes that changed nothing need no second opinion.
            Ok(built) if members.iter().any(|member| member.built.is_same_binary(&built)) => {}
            Ok(built) => extras.push(Member { name, built, source: references.number_of(build) }),
        }
    }
    if is_any_built || builds.is_empty() {
        for (source, outcome) in references.all.into_iter().enumerate() {
            match outcome {
                Ok(reference) => {
                    members.push(Member { name: "reference".into(), built: Built::Reference(reference), source })
                }
                Err(error) if is_named || error.is_internal() => aside.stop(error.within("reference")),
                // Its build has said why it cannot be read, or else it has no IR.
                Err(_) => {}
            }
        }
    }

    let script = plan.map_or(Script::MadeUp { source: source.declarations() }, Script::Plan);
    let mut report = compare(&[&members[..], &extras].concat(), script, settings);
    if let Some(error) = report.error.clone().filter(|error| !extras.is_empty() && error.class() == Class::Unsupported)
    {
        // A build that nobody asked for must not cost the others their verdict.
        let alone = compare(&members, script, settings);
        if alone.error.is_none() && report.findings.is_empty() {
            report = alone;
            report.warn(format!("the builds without the passes are left out: {error}"));
        }
    }
    if let Some(build) = builds.iter().find(|build| build.target == Target::Vulkan && !report.findings.is_empty()) {
        let note = guilty_pass(source, build, script, settings)
            .map(|pass| format!("the first pass of spirv-opt after which this fails is {pass}"));
        report.findings[0].notes.extend(note);
    }
    report.findings.splice(..0, aside.findings);
    report.warnings.splice(..0, aside.warnings);
    aside.error.into_iter().for_each(|error| report.stop(error));
    report
}

#[derive(Clone)]
struct Member {
    name: String,
    built: Built,
    /// As a [`Variant`] has it.
    source: usize,
}

/// The last of the fewest of a shader's passes that give a finding, if there is none without them.
fn guilty_pass(source: &Source, build: &Build, script: Script, settings: &Settings) -> Option<String> {
    let (passes, plain): (Vec<&str>, _) =
        (spirv_passes(build.options.passes.as_ref()?).collect(), build.without_passes()?);
    let member =
        |build: &Build| Some(Member { name: build.to_string(), built: Built::compile(source, build).ok()?, source: 0 });
    let (before, has_finding) =
        (member(&plain)?, |members: &[_]| !compare(members, script, settings).findings.is_empty());
    let fails = |&count: &usize| {
        let options = toolchain::Options { passes: Some(passes[..count].join(",")), ..build.options.clone() };
        member(&Build { options, ..build.clone() }).is_some_and(|after| has_finding(&[before.clone(), after]))
    };
    let count = (1..=passes.len()).find(fails).filter(|_| !has_finding(std::slice::from_ref(&before)))?;
    Some(format!("number {count}, `{}`", passes[count - 1]))
}

fn compare(members: &[Member], script: Script, settings: &Settings) -> Report {
    let latitude = members.iter().fold(Latitude::default(), |all, member| all.union(member.built.latitude()));
    let load = |Member { name, built, source }: &Member| {
        built
            .clone()
            .load(name.clone(), settings)
            .map(|variant| Variant { source: *source, ..variant })
            .map_err(|it| it.within(name))
    };
    let (mut variants, mut errors): (Vec<Variant>, Vec<Error>) = Default::default();
    for outcome in members.iter().map(load) {
        match outcome {
            Ok(variant) => variants.push(variant),
            Err(error) => errors.push(error),
        }
    }
    let mut report =
        if variants.is_empty() { Report::default() } else { verify(variants, script, &latitude, settings) };
    errors.into_iter().for_each(|error| report.stop(error));
    report
}

/// Passes on what the tools said of a binary that they made, and what the validator says of it.
pub fn examine(built: &Built, build: &Build, name: &str, settings: &Settings, report: &mut Report) {
    let Built::Binary(compiled) = built else { return };
    if !compiled.stderr.is_empty() {
        report.warn(compiled.stderr.trim_end().into());
    }
    if !build.target.is_spirv() {
        return;
    }
    match validate_spirv(&compiled.bytes, &build.options) {
        Ok(None) => {}
        Ok(Some(complaint)) if settings.checks.valid => report.findings.push(Finding {
            kind: Kind::InvalidModule,
            message: format!("spirv-val rejects the module: {complaint}"),
            variants: vec![name.into()],
            ..Finding::default()
        }),
        Ok(Some(complaint)) => report.warn(format!("{name}: spirv-val rejects the module: {complaint}")),
        Err(toolchain::Error::BadInput(_)) if !settings.checks.valid => {}
        Err(error) => report.stop(error.into()),
    }
}

/// Whether a tool turned the source down.
fn is_refusal(error: &Error) -> bool {
    matches!(error.of_toolchain(), Some(toolchain::Error::BadInput(BadInput::Rejected { .. })))
}

/// One target's refusal of a source that another takes, and that is therefore no bad input.
#[derive(Debug, thiserror::Error)]
#[error("this target cannot build the source: {0}")]
pub struct Unbuildable(Error);

impl Failure for Unbuildable {
    fn class(&self) -> Class {
        Class::Unsupported
    }
}

/// A build's target, with its level and toolchain if the other builds have others.
pub fn name_among(build: &Build, builds: &[Build]) -> String {
    let mut name = build.target.to_string();
    if builds.iter().any(|other| other.opt != build.opt) {
        name += &format!(" {}", build.opt);
    }
    if builds.iter().any(|other| other.llvm.bin() != build.llvm.bin()) {
        name += &format!(" (LLVM {})", build.llvm);
    }
    name
}
