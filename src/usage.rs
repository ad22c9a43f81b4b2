//! What can go wrong in the command line itself.

use std::io;
use std::path::PathBuf;

use wavecheck_session::{Class, Failure, class_of_io};

#[derive(Debug, thiserror::Error)]
pub enum Usage {
    /// As clap words it.
    #[error("{0}")]
    Flags(String),
    #[error("{what}: {why}")]
    Value { what: &'static str, why: String },
    #[error("the launch has two buffers named `{0}`")]
    SameName(String),
    #[error("the launch has no buffer named `{0}`")]
    NoSuchBuffer(String),
    #[error("element {index} is past the end of `{buffer}`, which has {count}")]
    PastTheEnd { buffer: String, index: usize, count: usize },
    #[error("there is no build to compare")]
    NoBuild,
    #[error("--check: {0}")]
    Checks(String),
    #[error("{}: there is no LAUNCH, nor any other statement", .0.display())]
    EmptyPlan(PathBuf),
    #[error("this LLVM has neither the AMDGPU nor the SPIR-V back end")]
    NoBackEnds,
    #[error("diff needs two binaries or more; `wavecheck run` runs one")]
    OneBinary,
    #[error("compile makes one binary, so --target, --opt and --llvm may each be given only once")]
    SeveralBuilds,
    #[error("--json and `-o -` cannot share standard output")]
    SharedOutput,
    #[error("{} is the source, and will not be overwritten", .0.display())]
    OutputIsSource(PathBuf),
    #[error("{} is not a file that {flag} wrote, and will not be overwritten", path.display())]
    Foreign { path: PathBuf, flag: &'static str },
    #[error("{} is not a file that --save wrote: {cause}", path.display())]
    NotSaved { path: PathBuf, cause: wavecheck_suite::BadSave },
    #[error("{} is not what `validate --json` prints: {cause}", path.display())]
    NotAReport { path: PathBuf, cause: serde_json::Error },
    #[error("{} is not LLVM IR, which validate takes; `wavecheck cross` takes other sources", .0.display())]
    NotIr(PathBuf),
    #[error("CALL needs LLVM IR and a target with a binary, and {} gives none", .0.display())]
    NothingToCall(PathBuf),
    #[error("name a target to compare with the reference")]
    NothingToFuzz,
    #[error("--from names no LLVM IR that defines a function and has a build")]
    NothingToChange,
    #[error("it stopped before any seed was finished")]
    NoSeedFinished,
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
}

impl Usage {
    pub fn file(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Usage {
        move |cause| Usage::File { action, path: path.into(), cause }
    }
}

impl Failure for Usage {
    fn class(&self) -> Class {
        if let Usage::File { cause, .. } = self { class_of_io(cause) } else { Class::BadInput }
    }
}
