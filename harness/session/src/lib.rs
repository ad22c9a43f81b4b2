//! Running plans on binaries, and judging the results.
//!
//! A [`Variant`] is one build of the code under test. [`verify`] runs a plan on any number of them, and [`cross`]
//! builds them from a source first. Both give a [`Report`], and print nothing.

mod arguments;
mod binary;
mod built;
mod compare;
mod container;
mod cross;
mod emulated;
mod inspect;
mod judge;
mod made_up;
mod names;
mod native;
mod report;
mod settings;
mod trace;
mod variant;
mod verify;

pub use arguments::{Bound, Pointers, Value, bind};
pub use binary::Binary;
pub use built::Built;
pub use cross::cross;
pub use inspect::{Inspection, KernelFacts, inspect};
pub use names::readable;
pub use report::{Correction, Coverage, Difference, Finding, Kind, Place, Report, Side, Site, Trace, Verdict};
pub use settings::{Checks, Settings};
pub use trace::Step;
pub use variant::{Executable, Executor, Outcome, Variant};
pub use verify::{Script, verify};
pub use wavecheck_device::TraceFocus;

/// Why there is no verdict on the code under test.
#[derive(Clone, Debug, thiserror::Error, serde::Serialize)]
#[serde(untagged)]
pub enum Error {
    /// A wrong flag, file, plan or source, or a missing tool.
    #[error("{0}")]
    BadInput(String),
    /// The input needs something that wavecheck lacks.
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    /// The same error, said of a variant or a file.
    pub fn within(self, place: &str) -> Error {
        match self {
            Error::BadInput(message) if !message.starts_with(place) => Error::BadInput(format!("{place}: {message}")),
            Error::Unsupported(message) if !message.starts_with(place) => {
                Error::Unsupported(format!("{place}: {message}"))
            }
            already_named => already_named,
        }
    }
}

impl From<wavecheck_plan::Error> for Error {
    fn from(error: wavecheck_plan::Error) -> Error {
        Error::BadInput(error.to_string())
    }
}

impl From<wavecheck_ir::LoadError> for Error {
    fn from(error: wavecheck_ir::LoadError) -> Error {
        match error {
            wavecheck_ir::LoadError::Malformed(refusal) => Error::BadInput(refusal.to_string()),
            wavecheck_ir::LoadError::Unsupported(refusal) => Error::Unsupported(refusal.to_string()),
            wavecheck_ir::LoadError::Internal(error) => Error::Unsupported(error.to_string()),
        }
    }
}

/// Where a crash is a finding, it must be picked out before this conversion.
impl From<wavecheck_toolchain::Error> for Error {
    fn from(error: wavecheck_toolchain::Error) -> Error {
        match error {
            wavecheck_toolchain::Error::Unsupported(message) => Error::Unsupported(message),
            other => Error::BadInput(other.to_string()),
        }
    }
}
