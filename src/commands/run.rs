//! `wavecheck run`.

use std::path::PathBuf;

use wavecheck_session::{Binary, Error, Report};

use crate::Options;
use crate::api::program::{judge, whole};
use crate::flags::{PlanFlags, RunFlags};
use crate::output::VerdictFlags;

#[derive(clap::Args)]
pub struct Args {
    /// All AMDGPU or all SPIR-V; `-` is standard input
    #[arg(required = true, value_name = "BINARY")]
    binaries: Vec<PathBuf>,
    /// The target to take from a bundle or a host object
    #[arg(long, value_name = "T")]
    target: Option<String>,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

pub fn run(args: &Args) -> Result<Report, Error> {
    let (plan, settings) = (args.plan.given()?, args.running.settings()?);
    let binaries = args.binaries.iter().map(|path| Binary::read_one(path, args.target.as_ref()));
    let binaries: Vec<Binary> = binaries.collect::<Result<_, _>>()?;
    Ok(whole(judge([&binaries[..]], plan.as_ref(), &Options::of(settings))))
}
