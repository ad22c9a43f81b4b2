//! A test runner for files in lit's format, with libtest's command line.
//!
//! A test goes through these stages: `discover` finds it, `directives` reads its header, `substitute` turns its RUN
//! lines into commands, `needs` asks whether the tools for them are there, `shell` runs them, and `case` judges.

mod case;
mod condition;
mod config;
mod directives;
mod discover;
mod error;
mod junit;
mod libtest;
mod machine;
mod needs;
mod results;
mod script;
mod shell;
mod substitute;
mod written;

use std::path::PathBuf;
use std::time::Duration;

pub use error::{BadConfig, BadSave, Error};
pub use junit::{junit_xml, legal as legal_in_xml};
pub use libtest::{LibtestFlags, run};
pub use results::{Change, Changes, Record, Results, Saved, Status};
pub use shell::inert;
pub use written::{WrittenCommand, pipelines_as_written};

/// What a run of some tests is given, apart from libtest's flags.
#[derive(Clone, Debug)]
pub struct Options {
    /// Test files, and folders to search for them.
    pub paths: Vec<PathBuf>,
    /// The program that `wavecheck` stands for in a RUN line.
    pub wavecheck: PathBuf,
    /// The test executable that runs the suite, unless `wavecheck test` does.
    pub harness: Option<PathBuf>,
    /// These come before the suite's own.
    pub substitutions: std::collections::BTreeMap<String, String>,
    /// As `--llvm` names it.
    pub llvm: Option<String>,
    /// Features beyond those of the machine and the suite.
    pub features: Vec<String>,
    /// Overrides the suite's time limit for a test.
    pub time_limit: Option<Duration>,
    pub bless: bool,
    /// Whether a missing tool or a warning fails a test.
    pub strict: bool,
}

/// Asks a `wavecheck` in a RUN line to bless its plan.
pub const BLESS_VARIABLE: &str = "WAVECHECK_BLESS";
/// Names a file to which it then adds the diff, since its output may go down a pipe.
pub const BLESS_LOG_VARIABLE: &str = "WAVECHECK_BLESS_LOG";
/// Names a file to which a `wavecheck` in a RUN line adds the path of each plan that it reads, and a NUL.
pub const PLAN_LOG_VARIABLE: &str = "WAVECHECK_PLAN_LOG";

/// A mistake at a line of a test.
#[derive(Debug, PartialEq)]
struct Mistake {
    line: usize,
    message: String,
}

impl Mistake {
    fn at(line: usize) -> impl Fn(String) -> Mistake {
        move |message| Mistake { line, message }
    }
}
