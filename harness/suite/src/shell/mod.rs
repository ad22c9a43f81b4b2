//! lit's internal shell.

mod capture;
mod expand;
mod pipeline;
mod state;
mod syntax;
mod utilities;

use std::path::Path;

use wavecheck_toolchain::process::Deadline;

pub use state::State;
use syntax::Join;
pub use syntax::{List, Redirection, Simple, Word, inert, literal, parse};

/// Runs the lines of one test.
pub struct Shell<'a> {
    pub state: State,
    pub wavecheck: &'a Path,
    pub deadline: &'a Deadline,
    /// The commands so far, with what they printed.
    pub transcript: String,
    /// What FileCheck said of lines that are nearly directives.
    pub warnings: Vec<String>,
    /// Whether the last pipeline failed since a `wavecheck` in it could not judge its input.
    pub lacks_a_verdict: bool,
    /// Whether a `wavecheck` has ended with `internal-error`.
    pub met_internal_error: bool,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Status(i32),
    Signal(i32),
}

impl Exit {
    pub const SUCCESS: Exit = Exit::Status(0);
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Exit::Status(status) => write!(f, "exit status {status}"),
            Exit::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}

impl Shell<'_> {
    /// Runs a line. An error, such as a command that is not found, ends it whatever `not` or `||` say.
    pub fn run(&mut self, list: &List) -> Result<Exit, String> {
        let mut exit = Exit::SUCCESS;
        for (join, pipeline) in list {
            let has_passed = exit == Exit::SUCCESS;
            if (*join == Join::Always || has_passed == (*join == Join::IfPassed)) && !self.deadline.has_passed() {
                exit = self.pipeline(pipeline)?;
            }
        }
        Ok(exit)
    }
}

/// The program and arguments of each command in a line, as far as they are known before it runs.
pub fn commands(list: &List) -> impl Iterator<Item = Vec<std::ffi::OsString>> {
    list.iter().flat_map(|(_, pipeline)| pipeline).filter_map(|simple| Some(plain_command(simple)?.0))
}

/// A command's words after any `not` and `env`, and whether it is expected to fail.
pub fn plain_command(simple: &Simple) -> Option<(Vec<std::ffi::OsString>, bool)> {
    let words = simple.words.iter().map(|word| literal(&word.0)).collect();
    let invocation = pipeline::Invocation::new(words, State::default()).ok()?;
    Some((invocation.args, !invocation.inversions.is_empty()))
}
