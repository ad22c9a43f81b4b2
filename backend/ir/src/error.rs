//! Why a binary cannot be loaded or lifted: the binary's fault, something that wavecheck lacks, or a fault of its own.

use std::fmt;
use std::sync::Arc;

use crate::VerifyError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LoadError {
    /// The binary has no plain meaning.
    #[error("{0}")]
    Malformed(Refusal),
    /// It needs something that wavecheck lacks.
    #[error("{0}")]
    Unsupported(Refusal),
    #[error(transparent)]
    Internal(#[from] InternalError),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum LiftError {
    /// A wave may not enter this address: the finding `bad-indirect-call`. The text says what is there instead.
    #[error("{0}")]
    NotCode(String),
    #[error("{0}")]
    Malformed(Refusal),
    #[error("{0}")]
    Unsupported(Refusal),
    #[error(transparent)]
    Internal(#[from] InternalError),
}

/// A fault of wavecheck's own, or of the machine that it runs on. It says nothing about the input.
#[derive(Clone, Debug, thiserror::Error)]
pub enum InternalError {
    #[error("wavecheck made invalid IR: {0}")]
    InvalidIr(#[from] VerifyError),
    #[error("the pass `{pass}` made invalid IR: {error}")]
    BrokenPass { pass: &'static str, error: VerifyError },
    /// Cranelift failed, or the host gave no executable memory.
    #[error("cannot generate host code for {function}: {cause}")]
    HostCode { function: String, cause: String },
}

/// A cause, and where it lies.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// From the outside in: the file, a function, an instruction.
    pub places: Vec<String>,
    /// The refusing layer's own error type, which holds the offending value.
    pub cause: Arc<dyn std::error::Error + Send + Sync>,
}

impl Refusal {
    pub fn new(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Refusal {
        Refusal { places: Vec::new(), cause: cause.into().into() }
    }

    /// The same, inside one more place.
    pub fn within(mut self, place: impl Into<String>) -> Refusal {
        self.places.insert(0, place.into());
        self
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.places.iter().try_for_each(|place| write!(f, "{place}: "))?;
        self.cause.fmt(f)
    }
}

impl From<LoadError> for LiftError {
    fn from(error: LoadError) -> LiftError {
        match error {
            LoadError::Malformed(refusal) => LiftError::Malformed(refusal),
            LoadError::Unsupported(refusal) => LiftError::Unsupported(refusal),
            LoadError::Internal(error) => LiftError::Internal(error),
        }
    }
}
