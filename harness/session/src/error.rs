//! Why there is no verdict on the code under test.
//!
//! Each layer has error types of its own, which hold the offending values. [`Failure`] says whose fault each is, and
//! [`Error`] carries any of them to the rim, with the places that it was met in. A new kind of error is a new type or
//! variant beside the code that meets it; nothing here needs to change.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use wavecheck_toolchain::{self as toolchain, Crash};

/// Whose fault a failure is. Of two failures, the greater is the one to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// The input needs something that wavecheck lacks.
    Unsupported,
    /// The compiler under test crashed. A command that tests compilers makes a finding of that.
    Compiler,
    /// A wrong flag, file, plan or source, or a missing tool.
    BadInput,
    /// The machine failed, as when its disk is full.
    Machine,
    /// A bug in wavecheck.
    Internal,
}

pub trait Failure: std::error::Error + Any + Send + Sync {
    fn class(&self) -> Class;
}

#[derive(Clone, Debug)]
pub struct Error {
    /// From the outside in: a variant, a file, a statement.
    places: Vec<String>,
    cause: Arc<dyn Failure>,
}

impl<F: Failure> From<F> for Error {
    fn from(cause: F) -> Error {
        Error { places: Vec::new(), cause: Arc::new(cause) }
    }
}

impl Error {
    pub fn class(&self) -> Class {
        self.cause.class()
    }

    /// Whether the fault is neither the input's nor the compiler's, so that it must stop any search.
    pub fn is_internal(&self) -> bool {
        self.class() >= Class::Machine
    }

    /// The cause, if it is an `F`.
    pub fn cause<F: Failure>(&self) -> Option<&F> {
        (&*self.cause as &dyn Any).downcast_ref()
    }

    /// The crash of a compiler, if that is what this is.
    pub fn crash(&self) -> Option<&Crash> {
        if let toolchain::Error::Crash(crash) = self.of_toolchain()? { Some(crash) } else { None }
    }

    /// The toolchain's error, whether a GPU's build met it or the host's.
    pub fn of_toolchain(&self) -> Option<&toolchain::Error> {
        match self.cause() {
            Some(wavecheck_host::Error::Toolchain(error)) => Some(error),
            _ => self.cause(),
        }
    }

    /// The same error, said of a variant, a file or a statement.
    pub fn within(mut self, place: impl ToString) -> Error {
        let place = place.to_string();
        let named_by_loader = match self.cause() {
            Some(wavecheck_ir::LoadError::Malformed(refusal) | wavecheck_ir::LoadError::Unsupported(refusal)) => {
                refusal.places.first()
            }
            _ => None,
        };
        if self.places.first().or(named_by_loader) != Some(&place) {
            self.places.insert(0, place);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.places.iter().try_for_each(|place| write!(f, "{place}: "))?;
        write!(f, "{}", self.cause)
    }
}

impl std::error::Error for Error {}

impl serde::Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Whose fault it is that a file which the user named cannot be read or written.
pub fn class_of_io(error: &std::io::Error) -> Class {
    use std::io::ErrorKind::{FileTooLarge, OutOfMemory, QuotaExceeded, StorageFull};
    let is_shortage = matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge | OutOfMemory);
    if is_shortage { Class::Machine } else { Class::BadInput }
}

impl Failure for wavecheck_plan::Error {
    fn class(&self) -> Class {
        Class::BadInput
    }
}

impl Failure for toolchain::Error {
    fn class(&self) -> Class {
        match self {
            toolchain::Error::Crash(_) => Class::Compiler,
            toolchain::Error::BadInput(_) => Class::BadInput,
            toolchain::Error::Unsupported(_) => Class::Unsupported,
            toolchain::Error::Machine(_) => Class::Machine,
        }
    }
}

impl Failure for toolchain::MachineFault {
    fn class(&self) -> Class {
        Class::Machine
    }
}

impl Failure for wavecheck_host::Error {
    fn class(&self) -> Class {
        use wavecheck_host::Error::{NoCCompiler, TooMuchSharedMemory, Toolchain, Unsupported};
        match self {
            Toolchain(error) => error.class(),
            NoCCompiler | TooMuchSharedMemory { .. } => Class::BadInput,
            Unsupported { .. } => Class::Unsupported,
        }
    }
}

impl Failure for wavecheck_ir::InternalError {
    fn class(&self) -> Class {
        Class::Internal
    }
}

impl Failure for wavecheck_ir::LoadError {
    fn class(&self) -> Class {
        match self {
            wavecheck_ir::LoadError::Malformed(_) => Class::BadInput,
            wavecheck_ir::LoadError::Unsupported(_) => Class::Unsupported,
            wavecheck_ir::LoadError::Internal(error) => error.class(),
        }
    }
}

impl Failure for wavecheck_device::Error {
    fn class(&self) -> Class {
        match self {
            wavecheck_device::Error::BadInput(_) => Class::BadInput,
            wavecheck_device::Error::Unsupported(_) => Class::Unsupported,
            wavecheck_device::Error::Internal(error) => error.class(),
        }
    }
}
