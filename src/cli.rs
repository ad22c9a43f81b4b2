//! The `wavecheck` command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{amber, check, compile, cross, diff, fuzz, inspect, llc, offloader, run, test, triage, validate};
use crate::guard::guarded;
use crate::usage::Usage;
use crate::{guard, logging, output};

/// Runs AMDGPU and SPIR-V code on the CPU, to test the compilers that made it.
#[derive(Parser)]
#[command(
    name = "wavecheck",
    version,
    after_help = "Exit status: 0 pass, 1 finding, 2 bad input, 3 unsupported, 4 internal error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge every function of LLVM tests, built as their RUN lines say, against what the source allows
    Validate(validate::Args),
    /// Stand in for llc, and validate what it compiles on the side
    Llc,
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
    /// Run a compute test that is written for Amber
    Amber(amber::Args),
    /// Run a pipeline of LLVM's offload-test-suite, as its offloader does
    Offloader(offloader::Args),
}

/// Runs a command line, whose first word is the program's name. `program` is what starts this command again.
///
/// It takes over the process: its panic hook, its signals and its standard output.
pub fn main(program: PathBuf, words: Vec<OsString>) -> ExitCode {
    wavecheck_toolchain::process::set_this_program(program);
    guard::note_panics();
    logging::start();
    wavecheck_toolchain::process::own_signals();
    // Every flag after it is llc's own, even `--help`.
    if words.get(1).is_some_and(|word| word == "llc") {
        return llc::run(&words[2..]);
    }
    let format = output::Format { json: words.iter().any(|arg| arg == "--json") };
    let command = match Cli::try_parse_from(words) {
        Ok(cli) => cli.command,
        Err(error) if error.use_stderr() && format.json => {
            let message = error.to_string().trim_start_matches("error: ").trim_end().into();
            return format.conclude(Err(Usage::Flags(message).into()));
        }
        Err(error) => error.exit(),
    };
    let _span = tracing::info_span!("wavecheck").entered();
    let status = match command {
        Command::Validate(args) => return validate::run(&args),
        Command::Llc => return llc::run(&[]),
        Command::Run(args) => return args.verdict.conclude(guarded(|| run::run(&args))),
        Command::Diff(args) => return args.verdict.conclude(guarded(|| diff::run(&args))),
        Command::Cross(args) => return args.verdict.conclude(guarded(|| cross::run(&args))),
        Command::Compile(args) => return args.verdict.conclude(guarded(|| compile::run(&args))),
        Command::Inspect(args) => Ok(args.format.conclude(guarded(|| inspect::run(&args)))),
        Command::Amber(args) => return args.verdict.conclude(guarded(|| amber::run(&args))),
        Command::Offloader(args) => guarded(|| offloader::run(&args)),
        Command::Test(args) => guarded(|| test::run(&args)),
        Command::Fuzz(args) => guarded(|| fuzz::run(&args)),
        Command::Check(args) => guarded(|| Ok(check::run(&args))),
        Command::Triage(args) => guarded(|| triage::run(&args)),
    };
    let status = status.unwrap_or_else(|error| format.conclude(Err(error)));
    if output::complain_of_lost_output() { (wavecheck_session::Verdict::InternalError as u8).into() } else { status }
}
