//! Finding LLVM, and driving it from a source to a binary.
//!
//! A [`Build`] names a toolchain, a target and a level. A [`Job`] runs it in a scratch folder, either whole
//! ([`Job::compile`]) or a step at a time with extra flags, which is what bisection and reduction need.

mod clang;
mod device_libs;
mod error;
mod generic_pointers;
mod hip;
mod host_code;
mod janitor;
mod job;
mod latitude;
mod llvm;
mod modules;
mod portable;
pub mod process;
pub mod scratch;
mod shaders;
mod source;
mod spirv_text;
mod target;
pub mod tool;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use error::{BadInput, Crash, Error, LibraryProblem, MachineFault, Obstacle, Outside, Unsupported};
pub use job::{Compiled, Job, Product};
pub use latitude::Latitude;
pub use llvm::{Llvm, find_on_path};
pub use portable::{Descriptor, code_object_version, portable_triple, retarget, shaders_as_kernels};
pub use shaders::{Shader, ShaderLanguage, optimise_spirv, spirv_passes};
pub use source::{Language, Source};
pub use spirv_text::{assemble_spirv, is_spirv_text, validate_spirv};
pub use target::{Gpu, Opt, Target};

/// One way to compile a source.
#[derive(Clone)]
pub struct Build {
    pub llvm: Llvm,
    pub target: Target,
    pub opt: Opt,
    pub options: Options,
}

/// The features that the `-mattr` flags among `llc`'s name, each with its sign.
pub fn features_in(llc_args: &[String]) -> impl DoubleEndedIterator<Item = &str> {
    llc_args.iter().filter_map(|flag| flag.trim_start_matches('-').strip_prefix("mattr=")).flat_map(|it| it.split(','))
}

impl Build {
    /// The same build with no `--passes`, if it has some. Every build that runs a wrong pass agrees on its mistake.
    pub fn without_passes(&self) -> Option<Build> {
        let options = Options { passes: None, ..self.options.clone() };
        (self.options.passes.is_some() && self.target.has_binary()).then(|| Build { options, ..self.clone() })
    }

    /// The target as `llc` takes it, whose `-mattr` may ask for the other wave size.
    pub fn gpu(&self) -> Option<Gpu> {
        let Target::Amdgpu(gpu) = &self.target else { return None };
        let mut stated = features_in(&self.options.llc_args).filter_map(|it| it.strip_prefix("+wavefrontsize"));
        let wave64 = stated.next_back().map_or(gpu.wave64, |size| size == "64" && gpu.generation() >= 10);
        Some(Gpu { wave64, ..gpu.clone() })
    }

    /// What tells that build's name from this one's.
    pub fn what_a_baseline_lacks(&self) -> String {
        let brief = self.options.passes.as_deref().filter(|passes| passes.len() <= 24);
        format!("without {}", brief.unwrap_or("the passes"))
    }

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
    /// A pipeline for `opt`, run before `llc`. For Vulkan, the passes of `spirv-opt`.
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

    fn scratch_folder(&self) -> Result<scratch::Scratch, MachineFault> {
        let mut folder = scratch::Scratch::new("wavecheck-")?;
        if self.log.is_some() {
            folder.keep();
        }
        Ok(folder)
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
