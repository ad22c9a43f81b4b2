//! Where a report goes, and the exit status that follows from it.

use std::io::Write;
use std::process::ExitCode;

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
        let passed = report.verdict() == Verdict::Pass;
        let found =
            report.findings.iter().any(|finding| self.finding.as_ref().is_none_or(|kind| kind == finding.kind.name()));
        let usual = self.format.conclude(Ok(report));
        match self.exit_for {
            None => usual,
            Some(Driver::GitBisect) if passed || found => u8::from(found).into(),
            Some(Driver::GitBisect) => 125.into(),
            Some(Driver::LlvmReduce) => u8::from(!found).into(),
        }
    }
}

/// A reader that has gone away, as `head` does, changes no verdict.
pub fn to_stdout(bytes: &[u8]) {
    let _ = std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush());
}

pub fn to_stderr(line: &str) {
    let _ = writeln!(std::io::stderr().lock(), "{line}");
}
