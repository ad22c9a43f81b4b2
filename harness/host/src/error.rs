//! Why a source cannot be run on the host.

use std::path::PathBuf;
use std::process::ExitStatus;

use wavecheck_toolchain::{self as toolchain, MachineFault};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Toolchain(#[from] toolchain::Error),
    #[error("the host target needs a C compiler, `cc`, on PATH")]
    NoCCompiler,
    #[error("a launch has {bytes} bytes of shared memory, and the host's limit is {}", crate::run::SHARED_BYTES)]
    TooMuchSharedMemory { bytes: u64 },
    #[error("{}: {obstacle}", path.display())]
    Unsupported { path: PathBuf, obstacle: Obstacle },
}

impl From<MachineFault> for Error {
    fn from(fault: MachineFault) -> Error {
        Error::Toolchain(fault.into())
    }
}

/// What the host lacks for a source.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("it is assembly, which the host cannot run")]
    Assembly,
    #[error("the host cannot run inline assembly")]
    InlineAssembly,
    #[error("the host does not flush denormals")]
    FlushedDenormals,
    #[error("it keeps a 32-bit pointer in memory or in an integer, and the host's have 64 bits")]
    NarrowPointer,
    /// Even a crash here says nothing about the back end under test.
    #[error("it cannot be compiled for the host: {0}")]
    Uncompilable(Box<toolchain::Error>),
    #[error("the host's executable does not start")]
    DoesNotStart,
}

/// Why a launch has no results. The host has no checks, so it cannot tell a kernel's fault from a limit of its own.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Stop {
    #[error("the kernel trapped")]
    Trap,
    /// What the runtime said of a function that it lacks.
    #[error("{0}")]
    Lacks(String),
    #[error("the kernel did not end in {seconds} s on the host, where work-items take turns only at barriers")]
    Timeout { seconds: u64 },
    #[error("the kernel died on the host ({0}); it may have undefined behaviour")]
    Died(ExitStatus),
}
