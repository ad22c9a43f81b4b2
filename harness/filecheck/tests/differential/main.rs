//! Generated check files and inputs must get the same exit status from us as from LLVM's FileCheck.
//!
//! `WAVECHECK_FILECHECK_SEEDS=A..B` runs other seeds than the usual ones.

mod generate;

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use generate::Case;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use wavecheck_toolchain::Llvm;
use wavecheck_toolchain::process::in_parallel;

/// FileCheck changes a little with each release, and ours follows this one.
const VERSION: &str = "22";
const SEEDS: Range<u64> = 0..5000;

fn main() -> ExitCode {
    let trial = Trial::ignorable_test("agrees_with_filecheck", agrees_with_filecheck);
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit_code()
}

fn agrees_with_filecheck() -> Result<Completion, Failed> {
    let Ok(real) = Llvm::named(VERSION).and_then(|llvm| llvm.tool("FileCheck")) else {
        return Ok(Completion::ignored_with(format!("needs the FileCheck of LLVM {VERSION}")));
    };
    let seeds: Vec<u64> = match std::env::var("WAVECHECK_FILECHECK_SEEDS") {
        Ok(range) => {
            let (start, end) = range.split_once("..").ok_or("the seeds must be a range, A..B")?;
            (start.parse()?..end.parse()?).collect()
        }
        Err(_) => SEEDS.collect(),
    };
    let folder = tempfile::tempdir()?;
    let outcomes = in_parallel(&seeds, |&seed| compare(seed, &real, folder.path()));
    let differences: Vec<&str> = outcomes.iter().filter_map(|outcome| Some(&**outcome.as_ref().err()?)).collect();
    if !differences.is_empty() {
        let first = differences[..differences.len().min(5)].join("\n");
        return Err(format!("{} of {} differ, among them:\n{first}", differences.len(), seeds.len()).into());
    }
    let [passed, failed, refused] = [0, 1, 2].map(|status| outcomes.iter().filter(|it| **it == Ok(status)).count());
    let tally = format!("{passed} pass, {failed} fail and {refused} are refused");
    if passed.min(failed) * 3 < seeds.len() {
        return Err(format!("a third must pass and a third fail, but {tally}").into());
    }
    eprintln!("{tally}");
    Ok(Completion::Completed)
}

/// The exit status, if both give the same.
fn compare(seed: u64, real: &Path, folder: &Path) -> Result<i32, String> {
    let Case { flags, checks, input } = Case::new(seed);
    let (checks_name, input_name) = (format!("{seed}.checks"), format!("{seed}.input"));
    for (name, text) in [(&checks_name, &checks), (&input_name, &input)] {
        std::fs::write(folder.join(name), text).map_err(|error| error.to_string())?;
    }
    let files = [checks_name, format!("--input-file={input_name}"), "--dump-input=never".into()];
    let args: Vec<OsString> = files.iter().chain(&flags).map(OsString::from).collect();
    let ours = wavecheck_filecheck::run(&args, folder, &mut std::io::empty());
    let theirs = Command::new(real).args(&args).current_dir(folder).stdin(Stdio::null()).output();
    let theirs = theirs.map_err(|error| error.to_string())?;
    if theirs.status.code() == Some(ours.status.into()) {
        return Ok(ours.status.into());
    }
    Err(format!(
        "seed {seed}, with {flags:?}\n--- checks\n{checks}--- input\n{input}\n--- ours: {}\n{}--- FileCheck: {}\n{}",
        ours.status,
        ours.stderr,
        theirs.status,
        String::from_utf8_lossy(&theirs.stderr)
    ))
}
