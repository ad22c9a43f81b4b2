//! Finding LLVM, and driving it from a source to a binary.
//!
//! A [`Build`] names a toolchain, a target and a level. A [`Job`] runs it in a scratch folder, either whole
//! ([`Job::compile`]) or a step at a time with extra flags, which is what bisection and reduction need.

mod clang;
mod device_libs;
mod generic_pointers;
pub mod ir_writer;
mod job;
mod latitude;
mod llvm;
mod portable;
pub mod process;
mod source;
mod spirv_text;
mod target;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use job::{Compiled, Job, Product};
pub use latitude::Latitude;
pub use llvm::{Llvm, find_on_path};
pub use source::{Language, Source};
pub use spirv_text::{assemble_spirv, is_spirv_text};
pub use target::{Gpu, Opt, Target};

/// Reading and rewriting LLVM IR as text.
pub mod ir_text {
    pub use crate::portable::{Module, code_object_version, tokens, unmangled};
}

/// One way to compile a source.
#[derive(Clone)]
pub struct Build {
    pub llvm: Llvm,
    pub target: Target,
    pub opt: Opt,
    pub options: Options,
}

impl Build {
    /// The flags of the command line that select this build's toolchain, target and level.
    pub fn flags(&self) -> [String; 6] {
        let (target, opt, llvm) = (self.target.to_string(), self.opt.to_string(), self.llvm.to_string());
        ["--target".into(), target, "--opt".into(), opt, "--llvm".into(), llvm]
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} (LLVM {})", self.target, self.opt, self.llvm)
    }
}

/// Something that is told each command before it runs, as a line of shell.
pub type CommandLog = Arc<dyn Fn(&str) + Send + Sync>;

/// What the builds of one source share.
#[derive(Clone)]
pub struct Options {
    pub clang_args: Vec<String>,
    pub llc_args: Vec<String>,
    /// A pipeline for `opt`, run before `llc`.
    pub passes: Option<String>,
    /// Gives AMDGPU builds of HIP and OpenCL C line tables, so that findings name source lines.
    pub line_tables: bool,
    /// How long one tool may run.
    pub time_limit: Duration,
    /// With a log, scratch folders are kept, so that the logged commands can be run again.
    pub log: Option<CommandLog>,
}

impl Options {
    pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(300);

    fn scratch_folder(&self) -> Result<tempfile::TempDir, Error> {
        let folder = tempfile::Builder::new().prefix("wavecheck-").disable_cleanup(self.log.is_some()).tempdir();
        folder.map_err(file_error("write in", &std::env::temp_dir()))
    }
}

impl Default for Options {
    fn default() -> Self {
        Options {
            clang_args: Vec::new(),
            llc_args: Vec::new(),
            passes: None,
            line_tables: false,
            time_limit: Options::DEFAULT_TIME_LIMIT,
            log: None,
        }
    }
}

/// Why there is no binary.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A wrong source or flag, or a missing tool.
    #[error("{0}")]
    BadInput(String),
    /// Something that wavecheck cannot build.
    #[error("{0}")]
    Unsupported(String),
    /// The compiler is at fault.
    #[error("{0}")]
    Crash(Crash),
}

/// A tool that crashed or never finished.
#[derive(Clone, Debug)]
pub struct Crash {
    /// `llc`, `clang` and so on.
    pub tool: String,
    /// The assertion, fatal error, signal or time limit, in one line.
    pub reason: String,
    /// The pass that the stack dump names.
    pub pass: Option<String>,
    pub command: String,
    pub stderr: String,
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} crashed", self.tool)?;
        if let Some(pass) = &self.pass {
            write!(f, " in pass '{pass}'")?;
        }
        write!(f, ": {}", self.reason)
    }
}

/// Names the file in an input or output error.
fn file_error(action: &str, path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| Error::BadInput(format!("cannot {action} {}: {error}", path.display()))
}
