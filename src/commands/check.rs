//! `wavecheck check`.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use crate::output::to_stdout;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The check file, and FileCheck's flags
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    args: Vec<OsString>,
}

pub fn run(args: &Args) -> ExitCode {
    let standing = std::env::var("FILECHECK_OPTS").unwrap_or_default();
    let args: Vec<OsString> = standing.split_whitespace().map(OsString::from).chain(args.args.clone()).collect();
    let outcome = wavecheck_filecheck::run(&args, Path::new(""), &mut std::io::stdin().lock());
    to_stdout(outcome.stdout.as_bytes());
    let _ = std::io::stderr().write_all((outcome.warnings.concat() + &outcome.stderr).as_bytes());
    outcome.status.into()
}
