//! Where a report goes, and the exit status that follows from it.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::builder::PossibleValuesParser;
use wavecheck_session::{Error, Kind, Report, Verdict};

use crate::render;

#[derive(clap::Args)]
pub struct Format {
    /// Print one JSON object on standard output, and nothing else there
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints the report, and gives the exit status of its verdict.
    pub fn conclude(&self, outcome: Result<Report, Error>) -> ExitCode {
        let report = outcome.unwrap_or_else(Report::from);
        if self.json {
            to_stdout((report.to_json() + "\n").as_bytes());
        } else {
            render::warnings(&report.warnings).iter().for_each(|warning| to_stderr(warning));
            to_stdout(render::report(&report).as_bytes());
            report.error.iter().for_each(|error| to_stderr(&render::error(error)));
        }
        ExitCode::from(report.verdict() as u8)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Verdict")]
pub struct VerdictFlags {
    #[command(flatten)]
    pub format: Format,
    /// Exit as another tool expects
    #[arg(long, value_name = "TOOL")]
    exit_for: Option<Driver>,
    /// With --exit-for, count only findings of this kind
    #[arg(long, value_name = "KIND", requires = "exit_for", value_parser = PossibleValuesParser::new(Kind::NAMES))]
    finding: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Driver {
    /// 0 for a pass, 1 for a finding, and 125 (skip) for anything else
    GitBisect,
    /// 0 (interesting) for a finding, and 1 for anything else
    LlvmReduce,
}

impl VerdictFlags {
    /// As [`Format::conclude`], but with the exit status that `--exit-for` asks for.
    pub fn conclude(&self, outcome: Result<Report, Error>) -> ExitCode {
        let report = outcome.unwrap_or_else(Report::from);
        // A run that compared nothing cannot show that a wrong value has gone.
        let wants_values = self.finding.as_ref().is_none_or(|kind| kind == Kind::Mismatch.name());
        let is_hollow = wants_values && report.coverage.as_ref().is_some_and(|coverage| coverage.is_hollow());
        let passed = report.verdict() == Verdict::Pass && !is_hollow;
        let found =
            report.findings.iter().any(|finding| self.finding.as_ref().is_none_or(|kind| kind == finding.kind.name()));
        let usual = self.format.conclude(Ok(report));
        let is_lost = complain_of_lost_output();
        let (passed, found) = (passed && !is_lost, found && !is_lost);
        match self.exit_for {
            None if is_lost => (Verdict::InternalError as u8).into(),
            None => usual,
            Some(Driver::GitBisect) if passed || found => u8::from(found).into(),
            Some(Driver::GitBisect) => 125.into(),
            Some(Driver::LlvmReduce) => u8::from(!found).into(),
        }
    }
}

/// Why some of what went to standard output did not arrive.
static LOST: OnceLock<io::Error> = OnceLock::new();

/// A reader that has gone away, as `head` does, changes no verdict. Any other loss does.
pub fn to_stdout(bytes: &[u8]) {
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => _ = LOST.set(error),
        _ => {}
    }
}

/// Says so if output was lost, and gives whether it was.
pub fn complain_of_lost_output() -> bool {
    LOST.get().inspect(|error| to_stderr(&format!("error: cannot write to standard output: {error}"))).is_some()
}

/// libtest-mimic panics when it cannot print. Only a write tells, since nothing need be left in the buffer.
pub fn exit_if_stdout_is_broken() {
    let Err(error) = writeln!(io::stdout()) else { return };
    // A shell expects the status of SIGPIPE after `| head`.
    let status = if error.kind() == io::ErrorKind::BrokenPipe { 141 } else { Verdict::InternalError as i32 };
    if status != 141 {
        let _ = LOST.set(error);
        complain_of_lost_output();
    }
    std::process::exit(status);
}

pub fn to_stderr(line: &str) {
    let _ = writeln!(std::io::stderr().lock(), "{line}");
}
