//! Why triage cannot start or go on.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use wavecheck_session::{Class, Failure, class_of_io};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{} is assembly, which no pass has touched; use `wavecheck cross`", .0.display())]
    Assembly(PathBuf),
    #[error("the host is the judge; name a target too")]
    NoTarget,
    #[error("--out {}: {problem}", path.display())]
    Out { path: PathBuf, problem: BadFolder },
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("llvm-reduce ended with {status} {complaint}")]
    Reducer { status: ExitStatus, complaint: String },
}

#[derive(Debug, thiserror::Error)]
pub enum BadFolder {
    #[error(transparent)]
    Unusable(io::Error),
    #[error("another triage is writing to it; wait for that, or name a new folder")]
    Busy,
    #[error("it holds the source; name a new folder")]
    HoldsSource,
    #[error("it holds {0}, which is not as triage wrote it; name a new folder")]
    Foreign(String),
}

impl Failure for Refusal {
    fn class(&self) -> Class {
        match self {
            Refusal::Unwritable { cause, .. } | Refusal::Out { problem: BadFolder::Unusable(cause), .. } => {
                class_of_io(cause)
            }
            _ => Class::BadInput,
        }
    }
}
