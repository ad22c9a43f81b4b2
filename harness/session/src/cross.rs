//! Building a source in several ways, and comparing the builds.

use wavecheck_plan::Plan;
use wavecheck_toolchain::process::in_parallel;
use wavecheck_toolchain::{self as toolchain, Build, Latitude, Source};

use crate::{Built, Error, Finding, Report, Script, Settings, verify};

/// Compiles a source for each build, and verifies the results. A build whose compiler crashes is a finding, and the
/// others still run.
pub fn cross(source: &Source, builds: &[Build], plan: Option<&Plan>, settings: &Settings) -> Report {
    let compiled = in_parallel(builds, |build| Built::compile(source, build));
    let (mut variants, mut latitude, mut unbuilt) = (Vec::new(), Latitude::default(), Report::default());
    for (build, outcome) in std::iter::zip(builds, compiled) {
        let name = name_among(build, builds);
        let variant = match outcome {
            Ok(built) => {
                latitude = latitude.union(built.latitude());
                if let Built::Binary(compiled) = &built
                    && !compiled.stderr.is_empty()
                {
                    unbuilt.warn(compiled.stderr.trim_end().into());
                }
                built.load(name.clone(), settings)
            }
            Err(toolchain::Error::Crash(crash)) => {
                unbuilt.findings.push(Finding::crash(name, &crash));
                continue;
            }
            Err(error) => Err(error.into()),
        };
        match variant.map_err(|error| error.within(&name)) {
            Ok(variant) => variants.push(variant),
            Err(error @ Error::BadInput(_)) => return error.into(),
            Err(error) => unbuilt.error = unbuilt.error.or(Some(error)),
        }
    }
    if variants.is_empty() {
        return unbuilt;
    }
    let script = plan.map_or(Script::MadeUp { source: &source.text }, Script::Plan);
    let mut report = verify(variants, script, &latitude, settings);
    report.findings.splice(..0, unbuilt.findings);
    report.warnings.splice(..0, unbuilt.warnings);
    report.error = report.error.or(unbuilt.error);
    report
}

/// A build's target, with its level and toolchain if the other builds have others.
fn name_among(build: &Build, builds: &[Build]) -> String {
    let mut name = build.target.to_string();
    if builds.iter().any(|other| other.opt != build.opt) {
        name += &format!(" {}", build.opt);
    }
    if builds.iter().any(|other| other.llvm.bin() != build.llvm.bin()) {
        name += &format!(" (LLVM {})", build.llvm);
    }
    name
}
