//! `wavecheck compile`.

use std::path::{Path, PathBuf};

use wavecheck_session::{Error, Finding, Report};
use wavecheck_toolchain::{self as toolchain, Job, Source};

use crate::flags::{BuildFlags, default_targets};
use crate::output::{VerdictFlags, to_stderr, to_stdout};

#[derive(clap::Args)]
#[command(after_help = "The default target is the one that an assembly source names, else spirv64.")]
pub struct Args {
    /// A .hip, .cl, .ll, .bc, .s or .spvasm file
    source: PathBuf,
    /// The binary to write; `-` is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    building: BuildFlags,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

pub fn run(args: &Args) -> Result<Report, Error> {
    let source = Source::open(&args.source)?;
    let is_stdout = args.output == Path::new("-");
    let refuse = |why: &str| Err(Error::BadInput(why.into()));
    if is_stdout && args.verdict.format.json {
        return refuse("--json and `-o -` cannot share standard output");
    }
    if args.output.canonicalize().is_ok_and(|output| source.path.canonicalize().is_ok_and(|source| source == output)) {
        return refuse(&format!("{} is the source, and will not be overwritten", args.output.display()));
    }
    let [build] = &args.building.builds(&default_targets(&source)[..1], &args.building.options())?[..] else {
        return refuse("compile makes one binary, so --target, --opt and --llvm may each be given only once");
    };
    let compiled = match Job::new(build)?.compile(&source) {
        Err(toolchain::Error::Crash(crash)) => return Ok(Finding::crash(build.to_string(), &crash).into()),
        outcome => outcome?,
    };
    if !compiled.stderr.is_empty() {
        to_stderr(compiled.stderr.trim_end());
    }
    if is_stdout {
        to_stdout(&compiled.bytes);
    } else if let Err(error) = std::fs::write(&args.output, compiled.bytes) {
        return refuse(&format!("cannot write {}: {error}", args.output.display()));
    }
    Ok(Report::default())
}
