//! `wavecheck diff`.

use std::path::PathBuf;

use wavecheck_session::{Binary, Error, Report};

use crate::Options;
use crate::api::program::{judge, whole};
use crate::bless::BlessFlag;
use crate::flags::{PlanFlags, RunFlags};
use crate::output::VerdictFlags;
use crate::usage::Usage;

#[derive(clap::Args)]
pub struct Args {
    /// Two or more, or a bundle of several targets; `-` is standard input
    #[arg(required = true, value_name = "BINARY")]
    binaries: Vec<PathBuf>,
    /// A target to take from bundles and host objects; may repeat [default: all]
    #[arg(long = "target", value_name = "T", value_delimiter = ',')]
    targets: Vec<String>,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    bless: BlessFlag,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

pub fn run(args: &Args) -> Result<Report, Error> {
    let (plan, settings) = (args.plan.given()?, args.running.settings()?);
    let mut binaries = Vec::new();
    for path in &args.binaries {
        binaries.extend(Binary::read(path, &args.targets)?);
    }
    if binaries.len() < 2 {
        return Err(Usage::OneBinary.into());
    }
    args.bless.apply(args.plan.file(None), plan.as_ref(), &settings, |plan, settings| {
        whole(judge(binaries.chunks(1), plan, &Options::of(settings.clone())))
    })
}
