//! Why no test can be run. What is wrong with one test is that test's result.

use std::io;
use std::path::PathBuf;

use wavecheck_session::{Class, Failure, class_of_io};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--test-threads must be from 1 to 1024")]
    Threads,
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Walk(#[from] walkdir::Error),
    #[error("{} holds no test: no file in it has one of the suite's suffixes", .0.display())]
    NoTest(PathBuf),
    #[error("{}: {problem}", path.display())]
    Config { path: PathBuf, problem: Box<BadConfig> },
    #[error(transparent)]
    Toolchain(#[from] wavecheck_toolchain::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum BadConfig {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("{}", .0.to_string().trim_end())]
    Syntax(#[from] toml::de::Error),
    #[error("`timeout` must be a positive number of seconds, not {0}")]
    Timeout(f64),
    #[error("the substitution `{0}` must be a `%` and a name, as in \"%{{{0}}}\"")]
    Substitution(String),
}

/// Why a file does not hold saved results.
#[derive(Debug, thiserror::Error)]
pub enum BadSave {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("its schema is {found}, not {known}")]
    Schema { found: u32, known: u32 },
}

impl Failure for Error {
    fn class(&self) -> Class {
        match self {
            Error::File { cause, .. } => class_of_io(cause),
            Error::Toolchain(error) => error.class(),
            _ => Class::BadInput,
        }
    }
}
