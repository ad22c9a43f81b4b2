//! `wavecheck run`.

use std::path::PathBuf;

use wavecheck_session::{Binary, Error, Report, Script, Variant, verify};
use wavecheck_toolchain::Latitude;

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
    let variant = Variant::load(binaries.collect::<Result<_, _>>()?, &settings)?;
    let script = plan.as_ref().map_or(Script::MadeUp { source: "" }, Script::Plan);
    Ok(verify(vec![variant], script, &Latitude::default(), &settings))
}
