//! The `wavecheck` command.

mod bless;
mod commands;
mod flags;
mod output;
mod render;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use wavecheck_session::Error;

use commands::{check, compile, cross, diff, fuzz, inspect, run, test, triage};

/// Lifting and compiling make many small allocations, which took a fifth of the fuzzer's own time with glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs AMDGPU and SPIR-V code on the CPU, to test the compilers that made it.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 pass, 1 finding, 2 bad input, 3 unsupported.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Link binaries, run a plan and check its expectations
    Run(run::Args),
    /// Run one plan on each binary and compare every buffer after every launch
    Diff(diff::Args),
    /// Compile a source for several targets and compare the results
    Cross(cross::Args),
    /// Compile a source to one binary
    Compile(compile::Args),
    /// Show a binary's target, kernels, function tables and unsupported instructions
    Inspect(inspect::Args),
    /// Run test files in lit's format, and files that hold a plan
    Test(test::Args),
    /// Check standard input against the directives in a file, as FileCheck does
    Check(check::Args),
    /// Generate kernels, compare their builds with the host, and keep those that disagree
    Fuzz(fuzz::Args),
    /// Go from a wrong result to the guilty pass, a small reproducer and a report
    Triage(triage::Args),
}

fn main() -> ExitCode {
    match Cli::try_parse().map(|cli| cli.command) {
        Ok(Command::Run(args)) => args.verdict.conclude(run::run(&args)),
        Ok(Command::Diff(args)) => args.verdict.conclude(diff::run(&args)),
        Ok(Command::Cross(args)) => args.verdict.conclude(cross::run(&args)),
        Ok(Command::Compile(args)) => args.verdict.conclude(compile::run(&args)),
        Ok(Command::Inspect(args)) => args.format.conclude(inspect::run(&args)),
        Ok(Command::Test(args)) => test::run(&args),
        Ok(Command::Fuzz(args)) => fuzz::run(&args),
        Ok(Command::Check(args)) => check::run(&args),
        Ok(Command::Triage(args)) => triage::run(&args),
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let message = error.to_string().trim_start_matches("error: ").trim_end().into();
            output::Format { json: true }.conclude(Err(Error::BadInput(message)))
        }
        Err(error) => error.exit(),
    }
}
