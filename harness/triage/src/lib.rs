//! From a wrong result to the guilty pass, a small reproducer and a report.
//!
//! `survey` finds a bad build and good ones. `subject` takes the bad one down to IR and the tools that mishandle it.
//! `blame` names the `culprit`, and `step` the step in it. `walk` follows the code through the passes on IR and `trail`
//! through the others, and `contracts` holds some of those to what they alone must do.
//! `shrink`, `bypass` and `reduce` make the launch and the IR small, under the eye of `predicate`.
//! `origin` finds the first wrong value in what is left. The folder is brought up to date after every step, so it is worth having whenever the work stops.

mod blame;
mod bypass;
mod case;
mod contracts;
mod culprit;
mod error;
mod folder;
mod lab;
mod origin;
mod parameters;
mod passes;
mod predicate;
mod reduce;
mod report;
mod reproducer;
mod shrink;
mod step;
mod subject;
mod survey;
mod trail;
mod walk;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use culprit::{Culprit, Pass, Stage};
pub use step::Step;
use wavecheck_plan::Plan;
use wavecheck_session::{Error, Finding, Report, Settings};
use wavecheck_toolchain::{Build, Language, Source};

pub struct Request<'a> {
    pub source: &'a Source,
    /// With none, one is made up.
    pub plan: Option<&'a Plan>,
    /// The builds under suspicion.
    pub builds: &'a [Build],
    pub settings: &'a Settings,
    pub out: &'a Path,
    /// How long the reduction may go on.
    pub reduce_limit: Duration,
    /// Is told of each step.
    pub progress: &'a (dyn Fn(&str) + Sync),
    /// Gives a finding as text.
    pub describe: fn(&Finding) -> String,
}

/// What came of a finding.
#[derive(serde::Serialize)]
pub struct Triaged {
    pub bad: String,
    pub good: Vec<String>,
    /// It is `None` when no build is good, or the work was cut short.
    pub culprit: Option<Culprit>,
    /// The first instruction of the reproducer whose value the bad build gets wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// How many instructions the IR had, and how many the reproducer has.
    pub instructions: Option<[usize; 2]>,
    /// Reasons for doubt, and steps that could not be taken.
    pub caveats: Vec<String>,
    pub files: Vec<PathBuf>,
}

/// Only the culprit, for a source that is small already. It is `None` if the finding does not show again.
pub fn culprit(source: &Source, plan: &Plan, build: &Build, settings: &Settings) -> Result<Option<Culprit>, Error> {
    let request = Request {
        source,
        plan: Some(plan),
        builds: std::slice::from_ref(build),
        settings,
        out: Path::new(""),
        reduce_limit: Duration::ZERO,
        progress: &|_| {},
        describe: |_| String::new(),
    };
    let Some(suspect) = survey::find_suspect(&request)?.1 else { return Ok(None) };
    let Ok(subject) = subject::Subject::isolate(source, &suspect) else { return Ok(None) };
    Ok(Some(blame::blame(&subject, &suspect.oracle)?))
}

/// Gives the verdict on the builds, and if that is a finding, what came of it.
pub fn triage(request: &Request) -> Result<(Report, Option<Triaged>), Error> {
    let is_ir = request.source.language == Language::LlvmText;
    if !is_ir && request.source.fixed_target() == Some(wavecheck_toolchain::Target::Vulkan) {
        let mut report = wavecheck_session::cross(request.source, request.builds, request.plan, request.settings);
        if !report.findings.is_empty() {
            report.warn("there is no reproducer or report, since a shader cannot be reduced".into());
        }
        return Ok((report, None));
    }
    if matches!(request.source.language, Language::AmdgpuAssembly | Language::SpirvAssembly) {
        return Err(error::Refusal::Assembly(request.source.path.clone()).into());
    }
    let folder = folder::Folder::claim(request.out, &request.source.path)?;
    let (mut report, suspect) = survey::find_suspect(request)?;
    let Some(suspect) = suspect else {
        if !report.findings.is_empty() {
            report.warn("there is no report, since the finding is in none of the builds that were named".into());
        }
        return Ok((report, None));
    };
    Ok((report, Some(case::Case::new(request, folder, suspect).work()?)))
}
