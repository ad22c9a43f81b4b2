//! `wavecheck cross`.

use std::path::PathBuf;

use wavecheck_session::{Error, Report, cross};
use wavecheck_toolchain::{Options, Source};

use crate::bless::BlessFlag;
use crate::flags::{BuildFlags, PlanFlags, RunFlags, default_targets};
use crate::output::VerdictFlags;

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
    let (plan, settings) = (args.plan.given_or_in(&source)?, args.running.settings()?);
    let options = Options { line_tables: true, ..args.building.options() };
    let builds = args.building.builds(&default_targets(&source), &options)?;
    let file = args.plan.file(Some(&source.path));
    args.bless.apply(file, plan.as_ref(), &settings, |plan, settings| cross(&source, &builds, plan, settings))
}
