//! Internal to wavecheck, with no stable API: other projects' ways to describe a test of a compute shader.
//!
//! [`amber`] runs AmberScript and VkScript, and [`offload`] the pipelines of LLVM's offload-test-suite. Both make each
//! dispatch a plan of one launch, so it has every check that a plan has. They compare results by their own rules.

pub mod amber;
mod dispatch;
mod number;
pub mod offload;

use std::io::Read;
use std::path::Path;

use wavecheck_plan::{MAX_TEXT_BYTES, Place};
use wavecheck_session::{Class, Error, Failure};

/// Why a script or a pipeline cannot be run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    #[error("expected {wanted}, and found {}", if found.is_empty() { "the end".into() } else { format!("`{found}`") })]
    Expected { wanted: &'static str, found: String },
    #[error("there is no {kind} called `{name}`")]
    Unknown { kind: &'static str, name: String },
    #[error("`{0}` is missing")]
    Missing(&'static str),
    #[error("`{name}` has {bytes} bytes, and this needs {needed}")]
    TooSmall { name: String, bytes: usize, needed: usize },
    #[error("over the limit of {most} {what}")]
    PastLimit { what: &'static str, most: u64 },
    #[error("{0}")]
    Syntax(String),
    // The suite's own tests match the words of these three.
    #[error("Invalid {ty} value for specialization constant '{text}'")]
    BadConstant { ty: String, text: String },
    #[error("Test configuration contains multiple entries for specialization constant ID {id}. One is at {place}.")]
    RepeatedConstant { id: u32, place: Place },
    #[error("Buffer '{name}' size ({bytes}) does not match OutputProps dimensions ({needed})")]
    WrongExtent { name: String, bytes: usize, needed: u64 },
    #[error("cannot read it: {0}")]
    Unreadable(std::sync::Arc<std::io::Error>),
    #[error("{0}")]
    Unsupported(String),
}

impl Failure for Problem {
    fn class(&self) -> Class {
        if matches!(self, Problem::Unsupported(_)) { Class::Unsupported } else { Class::BadInput }
    }
}

impl Problem {
    fn at(self, place: &Place) -> Error {
        Error::from(self).within(place)
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let problem = match std::fs::File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(length) if length as u64 <= MAX_TEXT_BYTES => return Ok(bytes),
        Ok(_) => Problem::PastLimit { what: "bytes in a file", most: MAX_TEXT_BYTES },
        Err(cause) => Problem::Unreadable(cause.into()),
    };
    Err(Error::from(problem).within(path.display()))
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(&read(path)?).trim_start_matches('\u{feff}').into())
}
