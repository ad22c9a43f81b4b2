//! `wavecheck cross`.

use std::path::PathBuf;

use wavecheck_session::{Error, Report, cross};
use wavecheck_toolchain::{Options, Source};

use crate::bless::BlessFlag;
use crate::flags::{BuildFlags, PlanFlags, RunFlags, default_targets};
use crate::output::VerdictFlags;
use crate::unplanned;

#[derive(clap::Args)]
#[command(after_help = "--target, --opt and --llvm may repeat. The default targets are spirv64, gfx906 and gfx1100.")]
pub struct Args {
    /// HIP (.hip, .cu, .cpp, .c), OpenCL C (.cl), LLVM IR (.ll, .bc) or assembly (.s, .spvasm)
    source: PathBuf,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    bless: BlessFlag,
    #[command(flatten)]
    building: BuildFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

pub fn run(args: &Args) -> Result<Report, Error> {
    let source = Source::open(&args.source)?;
    let ((plan, calls), settings) = (args.plan.with_calls(&source)?, args.running.settings()?);
    let options = Options { line_tables: true, ..args.building.options() };
    let builds = args.building.builds(&default_targets(&source), &options)?;
    let file = args.plan.file(Some(&source.path));
    let verify = |plan: Option<&_>, settings: &_| cross(&source, &builds, plan, settings);
    match plan.map(|plan| args.bless.apply(file, Some(&plan), &settings, verify)).transpose()? {
        Some(report) if calls.is_empty() => Ok(report),
        planned => unplanned::cross(&source, &builds, &calls, planned, &settings, args.verdict.format.json),
    }
}
