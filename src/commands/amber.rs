//! `wavecheck amber`.

use std::path::PathBuf;

use wavecheck_session::{Error, Report};
use wavecheck_toolchain::Options;
use wavecheck_vulkan::amber::Script;

use crate::flags::RunFlags;
use crate::output::VerdictFlags;

#[derive(clap::Args)]
pub struct Args {
    /// A compute test in AmberScript or VkScript
    script: PathBuf,
    /// Run spirv-opt with these passes on each shader
    #[arg(long, value_name = "PASSES", allow_hyphen_values = true)]
    passes: Option<String>,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

pub fn run(args: &Args) -> Result<Report, Error> {
    let script = Script::parse(&wavecheck_vulkan::read_text(&args.script)?, &args.script)?;
    Ok(script.run(&Options { passes: args.passes.clone(), ..Options::default() }, &args.running.settings()?))
}
