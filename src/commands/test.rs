//! `wavecheck test`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clap::builder::FalseyValueParser;
use wavecheck_session::Error;
use wavecheck_suite::{BLESS_VARIABLE, Change, LibtestFlags, Options, Results, Saved, junit_xml};

use crate::flags::seconds;
use crate::output::{to_stderr, to_stdout};
use crate::usage::Usage;

/// libtest's exit status when a test fails.
pub const TEST_FAILED: u8 = 101;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0, 101 if a test fails, 2 if the tests cannot be run, or 4 if the machine fails.")]
pub struct Args {
    /// Test files, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A major version, or the bin directory of an LLVM build [default: $WAVECHECK_LLVM, else the newest]
    #[arg(long, value_name = "L")]
    llvm: Option<String>,
    /// A feature for REQUIRES, UNSUPPORTED, XFAIL and %if; may repeat
    #[arg(long = "feature", value_name = "NAME", value_delimiter = ',')]
    features: Vec<String>,
    /// Stop a test that runs this long [default: the suite's, else 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Rewrite the EXPECT values that fail, where all variants agree on others
    #[arg(long, env = BLESS_VARIABLE, value_parser = FalseyValueParser::new())]
    bless: bool,
    /// Fail a test that needs a missing tool, or that has a warning
    #[arg(long, env = "WAVECHECK_STRICT", value_parser = FalseyValueParser::new())]
    strict: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Save the results, for --baseline
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// List what newly fails and what newly passes since these saved results
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Filters, --exact, --skip, --list, --test-threads and libtest's other flags
    #[arg(last = true, value_name = "LIBTEST-FLAGS")]
    libtest: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let results = run_suite(args, &LibtestFlags::parse_from(&args.libtest))?;
    Ok(if results.has_failure() { TEST_FAILED.into() } else { ExitCode::SUCCESS })
}

fn run_suite(args: &Args, flags: &LibtestFlags) -> Result<Results, Error> {
    let baseline = args.baseline.as_deref().map(read_saved).transpose()?;
    check_replaceable(args.save.as_deref(), "--save", |text| Saved::parse(text).is_ok())?;
    check_replaceable(args.junit.as_deref(), "--junit", |text| text.starts_with('<') && text.contains("<testsuite"))?;
    let options = Options {
        paths: args.paths.clone(),
        wavecheck: wavecheck_toolchain::process::this_program(),
        harness: None,
        substitutions: Default::default(),
        llvm: args.llvm.clone().or(std::env::var("WAVECHECK_LLVM").ok()).filter(|name| !name.is_empty()),
        features: args.features.clone(),
        time_limit: args.timeout,
        bless: args.bless,
        strict: args.strict,
    };
    let results = wavecheck_suite::run(options, flags)?;
    if flags.lists() {
        return Ok(results);
    }
    show_notes(&results);
    if let Some((path, saved)) = args.baseline.as_ref().zip(baseline) {
        to_stdout(changes(&results, &saved, path).as_bytes());
    }
    if let Some(path) = &args.junit {
        write(path, &junit_xml(&results))?;
    }
    if let Some(path) = &args.save {
        write(path, &results.saved().to_json())?;
    }
    Ok(results)
}

/// Warnings, and the diffs of `--bless`.
pub fn show_notes(results: &Results) {
    results.records.iter().filter(|record| !record.notes.is_empty()).for_each(|it| to_stderr(it.notes.trim_end()));
}

fn read_saved(path: &Path) -> Result<Saved, Usage> {
    let text = std::fs::read_to_string(path).map_err(Usage::file("read", path))?;
    Saved::parse(&text).map_err(|cause| Usage::NotSaved { path: path.into(), cause })
}

/// `--save a.ll b.ll` is an easy slip, and must not cost the user `a.ll`.
fn check_replaceable(path: Option<&Path>, flag: &'static str, is_ours: impl Fn(&str) -> bool) -> Result<(), Usage> {
    let Some(path) = path else { return Ok(()) };
    let holds_something_else = || std::fs::read_to_string(path).map_or(true, |it| !it.is_empty() && !is_ours(&it));
    if path.is_dir() || path.is_file() && holds_something_else() {
        return Err(Usage::Foreign { path: path.into(), flag });
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<(), Usage> {
    let made = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| std::fs::write(path, text)).map_err(Usage::file("write", path))
}

fn changes(results: &Results, saved: &Saved, path: &Path) -> String {
    let changes = results.changes_since(saved);
    let toolchain = |llvm: &Option<String>| llvm.as_ref().map_or("no LLVM".into(), |llvm| format!("LLVM {llvm}"));
    let line = |(name, before, now): &Change| {
        format!("    {name} ({}, now {})\n", before.map_or("not saved", |status| status.name()), now.name())
    };
    let mut text = format!("{} against {} ({}):\n", toolchain(&results.llvm), path.display(), toolchain(&saved.llvm));
    for (title, list) in [
        ("newly fails", &changes.newly_failing),
        ("newly passes", &changes.newly_passing),
        ("ran on one side only", &changes.not_compared),
    ] {
        text += &format!("{title}: {}\n{}", list.len(), list.iter().map(line).collect::<String>());
    }
    if changes.absent > 0 {
        text += &format!("saved, but not in this run: {}\n", changes.absent);
    }
    text
}
