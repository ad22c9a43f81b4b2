//! `wavecheck diff`.

use std::path::PathBuf;

use wavecheck_session::{Binary, Error, Report, Script, Variant, verify};
use wavecheck_toolchain::Latitude;

use crate::bless::BlessFlag;
use crate::flags::{PlanFlags, RunFlags};
use crate::output::VerdictFlags;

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
    let mut variants = Vec::new();
    for path in &args.binaries {
        for binary in Binary::read(path, &args.targets)? {
            variants.push(Variant::load(vec![binary], &settings)?);
        }
    }
    if variants.len() < 2 {
        return Err(Error::BadInput("diff needs two binaries or more; `wavecheck run` runs one".into()));
    }
    let script = plan.as_ref().map_or(Script::MadeUp { source: "" }, Script::Plan);
    args.bless.apply(args.plan.file(None), || verify(variants, script, &Latitude::default(), &settings))
}
