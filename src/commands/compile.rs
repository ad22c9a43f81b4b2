//! `wavecheck compile`.

use std::path::{Path, PathBuf};

use wavecheck_session::{Built, Checks, Error, Finding, Report, Settings, examine};
use wavecheck_toolchain::{self as toolchain, Job, Source};

use crate::flags::{BuildFlags, default_targets};
use crate::output::{VerdictFlags, to_stdout};
use crate::usage::Usage;

#[derive(clap::Args)]
#[command(after_help = "The default target is the one that an assembly source names, else spirv64.")]
pub struct Args {
    /// HIP (.hip, .cu, .cpp, .c), OpenCL C (.cl), LLVM IR (.ll, .bc) or assembly (.s, .spvasm)
    source: PathBuf,
    /// The binary to write; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// With `valid`, SPIR-V that spirv-val rejects is a finding, and not just a warning
    #[arg(long, value_name = "NAME", default_value = "none", hide_default_value = true)]
    check: Checks,
    #[command(flatten)]
    building: BuildFlags,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

pub fn run(args: &Args) -> Result<Report, Error> {
    let source = Source::open(&args.source)?;
    let is_stdout = args.output == Path::new("-");
    if is_stdout && args.verdict.format.json {
        return Err(Usage::SharedOutput.into());
    }
    if args.output.canonicalize().is_ok_and(|output| source.path.canonicalize().is_ok_and(|source| source == output)) {
        return Err(Usage::OutputIsSource(args.output.clone()).into());
    }
    let [build] = &args.building.builds(&default_targets(&source)[..1], &args.building.options())?[..] else {
        return Err(Usage::SeveralBuilds.into());
    };
    let compiled = match Job::new(build)?.compile(&source) {
        Err(toolchain::Error::Crash(crash)) => return Ok(Finding::crash(build.to_string(), &crash).into()),
        outcome => outcome?,
    };
    if is_stdout {
        to_stdout(&compiled.bytes);
    } else {
        std::fs::write(&args.output, &compiled.bytes).map_err(Usage::file("write", &args.output))?;
    }
    let (settings, mut report) = (Settings { checks: args.check, ..Settings::default() }, Report::default());
    examine(&Built::Binary(compiled), build, &build.target.to_string(), &settings, &mut report);
    Ok(report)
}
