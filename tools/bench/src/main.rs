//! Measures wavecheck beside PoCL, Oclgrind and lavapipe, in one run, and prints ratios with their spread.
//!
//! It needs `tools/install-llvm --peers` and an idle machine. `docs/performance.md` has the method and the figures.

mod engines;
mod figures;
mod fuzzing;
mod process;
mod reading;
mod throughput;
mod validating;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use engines::Bench;

#[derive(Parser)]
struct Args {
    /// What to measure [default: everything]
    parts: Vec<Part>,
    /// Only the kernels with these names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    kernel: Vec<String>,
    /// LLVM IR to validate; may repeat [default: a small test]
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// How many times each thing is measured
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The program for the parts that time a whole process [default: a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    wavecheck: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Pocl,
    Oclgrind,
    Reference,
    Lavapipe,
    Reading,
    Validate,
    Threads,
    Checks,
    Costs,
    Races,
    Verdict,
    Cross,
    Scaling,
    Fuzz,
}

fn main() -> Result<()> {
    let args = Args::parse();
    ensure!(!cfg!(debug_assertions), "the figures mean something only with --release");
    let wavecheck = match args.wavecheck {
        Some(path) => path,
        None => {
            process::output(Command::new(env!("CARGO")).args(["build", "--release", "--bin", "wavecheck"]))?;
            std::env::current_exe()?.with_file_name("../wavecheck")
        }
    };
    let bench = Bench::new(wavecheck, args.rounds.into(), &args.kernel)?;
    for part in if args.parts.is_empty() { Part::value_variants() } else { &args.parts } {
        match part {
            Part::Pocl => throughput::beside_pocl(&bench),
            Part::Oclgrind => throughput::beside_oclgrind(&bench),
            Part::Reference => throughput::reference(&bench),
            Part::Lavapipe => throughput::beside_lavapipe(&bench),
            Part::Reading => reading::reading(&bench),
            Part::Validate => validating::validating(&bench, &args.file),
            Part::Threads => throughput::threads(&bench),
            Part::Checks => throughput::checks(&bench),
            Part::Costs => throughput::costs(&bench),
            Part::Races => throughput::races(&bench),
            Part::Verdict => process::verdict(&bench),
            Part::Cross => process::cross_share(&bench),
            Part::Scaling => process::scaling(&bench),
            Part::Fuzz => fuzzing::fuzz(&bench),
        }?;
    }
    Ok(())
}
