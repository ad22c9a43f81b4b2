//! Verdicts, and the lack of one.

use std::fmt;

use wavecheck_session::{self as session, Class};

use crate::{FindingKind, Options, render};

/// The verdict on the code under test. It prints as the command line's report does.
#[derive(Clone, Debug)]
#[must_use = "a report may hold findings"]
pub struct Report {
    pub(crate) whole: session::Report,
    findings: Vec<Finding>,
    steps: Option<u64>,
}

impl Report {
    /// A finding stands even if something else could not be run. With none, an error is no verdict.
    pub(crate) fn conclude(whole: session::Report, steps: Option<u64>, options: &Options) -> Result<Report, Error> {
        if options.is_cancelled() {
            Err(Error { cause: None })
        } else if whole.error.is_some() && whole.findings.is_empty() {
            Err(Error { cause: Some(whole.into()) })
        } else {
            Ok(Report { findings: whole.findings.iter().map(Finding::new).collect(), whole, steps })
        }
    }

    /// Whether there is no finding.
    pub fn passed(&self) -> bool {
        self.findings.is_empty()
    }

    /// Panics with the report's text if there is a finding.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }

    /// What is wrong.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What the kernels' `printf` and the plan's `PRINT` wrote.
    pub fn output(&self) -> &str {
        &self.whole.output
    }

    /// Doubts that do not change the verdict.
    pub fn warnings(&self) -> &[String] {
        &self.whole.warnings
    }

    /// For [`Program::launch`](crate::Program::launch), how many instructions ran, counted once for each wave. It is
    /// the same on every machine.
    pub fn steps(&self) -> Option<u64> {
        self.steps
    }

    /// The object that `--json` prints.
    pub fn to_json(&self) -> String {
        self.whole.to_json()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(render::report(&self.whole).trim_end())
    }
}

/// Something wrong with the code under test, or with its compiler. [`Report::to_json`] has every detail.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing is wrong.
    pub kind: FindingKind,
    /// What happened, in one line. Its wording may change.
    pub message: String,
    /// The programs or builds at fault. It is empty when they only disagree.
    pub variants: Vec<String>,
    /// The kernel that was launched.
    pub kernel: Option<String>,
    /// The buffer that was accessed, or that holds a wrong value.
    pub buffer: Option<String>,
    /// The element of that buffer. It is negative before the start.
    pub index: Option<i64>,
    /// The instruction at fault, or the one that stored the first wrong value.
    pub place: Option<Place>,
    /// The other instruction, where it takes two to make the fault.
    pub other: Option<Place>,
    text: String,
}

impl Finding {
    fn new(finding: &session::Finding) -> Finding {
        let text = render::finding(finding);
        let session::Finding { kind, message, variants, kernel, buffer, index, place, other, .. } = finding.clone();
        let (place, other) = (place.map(Place::new), other.map(Place::new));
        Finding { kind, message, variants, kernel, buffer, index, place, other, text }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.trim_end())
    }
}

/// An instruction, and who ran it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The work-group's id.
    pub work_group: [u32; 3],
    /// The work-item's id in that group.
    pub work_item: [u32; 3],
    /// The instruction's text.
    pub instruction: String,
    /// Where a disassembler shows it.
    pub address: String,
    /// The function that holds it.
    pub function: Option<String>,
    /// `FILE:LINE`, when the binary has debug information.
    pub source: Option<String>,
}

impl Place {
    fn new(session::Place { work_group, work_item, site, .. }: session::Place) -> Place {
        let session::Site { instruction, address, function, source } = site;
        Place { work_group, work_item, instruction, address, function, source }
    }
}

/// Why there is no verdict.
#[derive(Clone)]
pub struct Error {
    /// A report that has an error, and whatever was learnt before it. There is none after cancelling.
    cause: Option<Box<session::Report>>,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A wrong argument, file, plan or source, or a missing tool.
    BadInput,
    /// The input needs something that wavecheck lacks.
    Unsupported,
    /// The compiler crashed in [`Build::compile`](crate::Build::compile).
    CompilerCrash,
    /// wavecheck has a bug, or the machine failed.
    Internal,
    /// The flag of [`Options::cancel_on`] was set.
    Cancelled,
}

impl Error {
    pub(crate) fn new(cause: impl Into<session::Error>) -> Error {
        Error { cause: Some(session::Report::from(cause.into()).into()) }
    }

    /// As the command line reports it.
    pub(crate) fn into_report(self) -> session::Report {
        *self.cause.expect("the command line cancels nothing")
    }

    fn error(&self) -> Option<&session::Error> {
        self.cause.as_ref()?.error.as_ref()
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        match self.error().map(session::Error::class) {
            None => ErrorKind::Cancelled,
            Some(Class::BadInput) => ErrorKind::BadInput,
            Some(Class::Unsupported) => ErrorKind::Unsupported,
            Some(Class::Compiler) => ErrorKind::CompilerCrash,
            Some(Class::Machine | Class::Internal) => ErrorKind::Internal,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.error() {
            None => f.write_str("it was cancelled"),
            Some(error) if error.class() == Class::Internal => f.write_str(&render::error(error)),
            Some(error) => write!(f, "{error}"),
        }
    }
}

/// This is what `unwrap` and a failed `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}
