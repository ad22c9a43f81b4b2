//! Why there is no binary, by whose fault it is.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::Target;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Crash(#[from] Box<Crash>),
    #[error(transparent)]
    BadInput(#[from] BadInput),
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    #[error(transparent)]
    Machine(#[from] MachineFault),
}

impl Error {
    /// What a tool printed before it crashed or refused its input.
    pub fn stderr(&self) -> &str {
        match self {
            Error::Crash(crash) => &crash.stderr,
            Error::BadInput(BadInput::Rejected { stderr, .. }) => stderr,
            _ => "",
        }
    }

    /// Puts the user's file in place of our copy of it, whose lines have the same numbers.
    pub fn naming(mut self, copy: &Path, original: &Path) -> Error {
        if let Error::BadInput(BadInput::Rejected { stderr, .. }) = &mut self {
            *stderr = stderr.replace(&*copy.to_string_lossy(), &original.to_string_lossy());
        }
        self
    }
}

/// A tool that crashed or never finished.
#[derive(Clone, Debug)]
pub struct Crash {
    /// `llc`, `clang` and so on.
    pub tool: String,
    /// The assertion, fatal error, sanitizer's summary, signal or time limit, in one line.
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

impl std::error::Error for Crash {}

/// A wrong source or flag, or a missing tool. Toolchains are named as `--llvm` names them.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BadInput {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: Arc<io::Error> },
    #[error("{}: the source is over the limit of {} MiB", path.display(), limit >> 20)]
    TooLarge { path: PathBuf, limit: u64 },
    #[error("{}: a source's name must end in .hip, .cu, .cpp, .c, .cl, .ll, .bc, .s, .spvasm, .comp, .hlsl or .slang", .0.display())]
    UnknownSuffix(PathBuf),
    #[error("{} is assembly, and not of a kind that {target} takes", path.display())]
    OtherAssembly { path: PathBuf, target: Target },
    #[error("{} is assembly or a shader, so it has no IR", .0.display())]
    NoIr(PathBuf),
    /// The tool ended in good order, with a complaint about its input.
    #[error("{tool} failed:\n{}", stderr.trim_end())]
    Rejected { tool: String, stderr: String },
    #[error(
        "no LLVM was found; install it (on Debian: apt-get install clang-22 lld-22 llvm-22) or name a build with --llvm DIR"
    )]
    NoLlvm,
    #[error("LLVM {major} is not installed (found: {})", list(found))]
    NoSuchVersion { major: u32, found: Vec<u32> },
    #[error("{0} is not an LLVM toolchain: there is no llc in it")]
    NotAToolchain(String),
    #[error("`{} --version` did not finish in {} s, so that toolchain cannot be used", llc.display(), limit.as_secs())]
    Unresponsive { llc: PathBuf, limit: Duration },
    #[error("LLVM {llvm} cannot compile for {target}")]
    NoBackEnd { llvm: String, target: Target },
    #[error("there is no {tool} in {}; build it, or install {package}", bin.display())]
    NoTool { tool: String, bin: PathBuf, package: String },
    #[error("cannot run {}: {cause}", program.display())]
    NotRunnable { program: PathBuf, cause: Arc<io::Error> },
    #[error(
        "the Khronos translator must be of the toolchain's own version: put llvm-spirv in {}, or llvm-spirv-{major} on PATH",
        bin.display()
    )]
    NoTranslator { bin: PathBuf, major: u32 },
    #[error("{0} is SPIR-V text, which needs spirv-as; install spirv-tools")]
    NoSpirvAssembler(String),
    #[error("this needs {}, which is not on PATH", .0.join(" or "))]
    NoShaderTool(&'static [&'static str]),
    #[error("{} {}", path.display(), if *target == Target::Vulkan { "is no shader, so the vulkan target cannot build it" } else { "is a shader, which only the vulkan target builds" })]
    OtherKindOfSource { path: PathBuf, target: Target },
    #[error("`--check valid` needs spirv-val; install spirv-tools")]
    NoSpirvValidator,
    #[error("{} calls the built-in `{name}`, {problem}", path.display())]
    BuiltIn { path: PathBuf, name: String, problem: LibraryProblem },
}

fn list(versions: &[u32]) -> String {
    let each: Vec<String> = versions.iter().map(u32::to_string).collect();
    if each.is_empty() { "none".into() } else { each.join(", ") }
}

/// Why a built-in has no body.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LibraryProblem {
    #[error("but WAVECHECK_DEVICE_LIBS names {}, which has no ocml.bc", .0.display())]
    WrongVariable(PathBuf),
    #[error(
        "which on AMDGPU needs ROCm's device libraries: install rocm-device-libs (from ROCm or conda-forge) and set \
         WAVECHECK_DEVICE_LIBS to the directory of its ocml.bc{}",
        if *libclc_would_do { ", or install libclc (libclc-22 on Debian)" } else { "" }
    )]
    NotInstalled { libclc_would_do: bool },
    #[error("which is not in the device libraries in {}", .0.display())]
    NotInRocm(PathBuf),
    #[error("which is not in {}; ROCm's device libraries have more", .0.display())]
    NotInLibclc(PathBuf),
}

/// Something that wavecheck cannot build.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unsupported {
    #[error("the {0} target runs a source, and has no binary")]
    NoBinary(Target),
    /// Its place is in the text as `opt` prints it.
    #[error("{}: LLVM takes this IR, but wavecheck cannot read it ({error})", path.display())]
    Syntax { path: PathBuf, error: wavecheck_llvm_ir::Error },
    #[error("{}: {obstacle}", path.display())]
    NotPortable { path: PathBuf, obstacle: Obstacle },
}

/// What keeps IR from serving another target than its own.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Obstacle {
    #[error("a `byval` argument in SPIR's address spaces cannot be retargeted to AMDGPU")]
    ByVal,
    #[error(
        "{name} has no equivalent in {target}{}",
        if *target == Target::AmdgcnSpirv { "" } else { "; try amdgcnspirv" }
    )]
    Intrinsic { name: String, target: Target },
}

/// Trouble with the machine, which says nothing about the compiler or the source.
#[derive(Clone, Debug, thiserror::Error)]
pub enum MachineFault {
    #[error("cannot use {} for scratch files: {cause}; make room there, or set TMPDIR", path.display())]
    Scratch { path: PathBuf, cause: Arc<io::Error> },
    #[error("cannot start {}: {cause}", program.display())]
    Spawn { program: PathBuf, cause: Arc<io::Error> },
    #[error("{tool} was stopped by {cause}, which is no fault of the compiler")]
    Stopped { tool: String, cause: Outside },
    /// The line in which the tool named what it lacked.
    #[error("{tool} did not get what it needs from the machine: {complaint}")]
    Starved { tool: String, complaint: String },
}

/// What ended a tool from outside.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Outside {
    #[error("the limit on the size of files (ulimit -f)")]
    FileSizeLimit,
    #[error("the limit on CPU time (ulimit -t)")]
    CpuLimit,
    #[error("SIGKILL, as happens when the machine runs out of memory")]
    Kill,
    #[error("signal {0} from another process")]
    Signal(i32),
}

impl MachineFault {
    /// Names the scratch file or folder in an input or output error.
    pub fn scratch(path: &Path) -> impl FnOnce(io::Error) -> MachineFault {
        move |cause| MachineFault::Scratch { path: path.into(), cause: cause.into() }
    }
}
