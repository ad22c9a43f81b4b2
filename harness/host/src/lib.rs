//! Internal to wavecheck, with no stable API: a kernel's source, compiled for the CPU and run in a child process.
//!
//! This is the reference that says which side is wrong, so it shares nothing with the decoders, the JIT or the device.
//! To share little with the compiler under test too, it runs no middle end, and `llc` at `-O0`. It has no waves, so
//! whatever crosses lanes is unsupported.

mod adapt;
mod builtins;
mod error;
mod run;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

pub use error::{Error, Obstacle, Stop};
pub use run::{Argument, Buffer, Launch, Run};
use wavecheck_llvm_ir::Module;
use wavecheck_toolchain::scratch::Scratch;
use wavecheck_toolchain::{
    self as toolchain, Build, Job, Language, Latitude, MachineFault, Opt, Options, Source, Target, tool,
};

const RUNTIME: &str = include_str!("../runtime/runtime.c");

/// An executable that holds a source's kernels.
pub struct Program {
    pub kernels: Vec<Kernel>,
    pub latitude: Latitude,
    folder: Scratch,
}

/// A kernel, or an exported function that returns nothing.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub is_entry_point: bool,
    pub params: Vec<Param>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Option<String>,
    pub kind: ParamKind,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Pointer,
    /// A pointer to work-group memory.
    Shared,
    Integer,
    Float,
    Aggregate,
    /// An image, a sampler or the like.
    Opaque,
}

impl Program {
    /// Compiles a source with the toolchain of `build`, and its flags for clang. The rest is meant for GPUs.
    pub fn compile(source: &Source, build: &Build) -> Result<Program, Error> {
        let options = Options { llc_args: Vec::new(), passes: None, line_tables: false, ..build.options.clone() };
        let build = Build { llvm: build.llvm.clone(), target: Target::Host, opt: Opt::O0, options };
        let _span = tracing::info_span!("compile", build = "host").entered();
        let job = Job::new(&build)?;
        let ir = canonical_ir(source, &job)?;
        let cannot = |obstacle| Error::Unsupported { path: source.path.clone(), obstacle };
        let latitude = Latitude::of(&ir);
        let adapted = adapt::for_host(ir, &build).map_err(cannot)?;
        let refused = |error| uncompilable(source, error);
        let flags = ["-relocation-model=pic", "-trap-unreachable"];
        let object = job.codegen(&job.write("ll", &adapted.module.to_string())?, &flags).map_err(refused)?;

        let mut link = c_compiler()?;
        link.arg(runtime_object(&job)?).arg(object.path).args(["-no-pie", "-lm"]);
        // The system's linker may be years older than the toolchain that wrote the object.
        if let Some(folder) = build.llvm.linker().ok().as_deref().and_then(Path::parent) {
            link.arg("-fuse-ld=lld").arg("-B").arg(folder);
        }
        let linked = job.step(&mut link, "exe").map_err(refused)?;

        let folder = Scratch::new("wavecheck-")?;
        let mut program = Program { kernels: adapted.kernels, latitude, folder };
        std::fs::hard_link(linked.path, program.executable()).map_err(MachineFault::scratch(program.folder.path()))?;
        let quiet = Options { log: None, ..build.options.clone() };
        let printed = tool::run(&mut Command::new(program.executable()), &quiet).map_err(refused)?;
        program.learn_sizes(&printed.stdout).map_err(cannot)?;
        Ok(program)
    }

    fn executable(&self) -> PathBuf {
        self.folder.path().join("kernels")
    }

    /// LLVM has laid the parameters' types out, and the executable prints their sizes.
    fn learn_sizes(&mut self, printed: &str) -> Result<(), Obstacle> {
        let mut sizes = printed.lines().map(str::parse);
        for param in self.kernels.iter_mut().flat_map(|kernel| &mut kernel.params) {
            let size = sizes.next().and_then(Result::ok);
            param.bytes = size.ok_or(Obstacle::DoesNotStart)?;
        }
        Ok(())
    }
}

fn c_compiler() -> Result<Command, Error> {
    toolchain::find_on_path("cc").map(Command::new).ok_or(Error::NoCCompiler)
}

/// The runtime in the job's folder. It is compiled only once, since fuzzing and reduction link it thousands of times.
fn runtime_object(job: &Job) -> Result<PathBuf, Error> {
    static OBJECT: OnceLock<Vec<u8>> = OnceLock::new();
    let Some(object) = OBJECT.get() else {
        let product = job.step(c_compiler()?.arg("-c").arg(job.write("c", RUNTIME)?), "o")?;
        let _ = OBJECT.set(product.bytes()?);
        return Ok(product.path);
    };
    let path = job.folder().join("runtime.o");
    std::fs::write(&path, object).map_err(MachineFault::scratch(&path))?;
    Ok(path)
}

/// A source as unoptimised IR that LLVM has verified and brought up to date, in a dialect whose pointers in memory have 64 bits.
fn canonical_ir(source: &Source, job: &Job) -> Result<Module, Error> {
    let through_clang = |target: Target| {
        let build = Build { target, ..job.build.clone() };
        Job::new(&build)?.module(source)
    };
    let mut module = match source.language {
        Language::Hip => through_clang(Target::gpu("gfx906"))?,
        Language::OpenCl => through_clang(Target::Spirv64)?,
        Language::LlvmText | Language::Bitcode => job.module(source)?,
        Language::AmdgpuAssembly | Language::SpirvAssembly | Language::Shader(_) => {
            return Err(Error::Unsupported { path: source.path.clone(), obstacle: Obstacle::Assembly });
        }
    };
    // A target's verifier refuses some of what portable kernels do.
    let triple = module.triple.take();
    let copy = job.write("ll", &module.on_its_lines())?;
    let mut opt = job.tool("opt")?;
    let printed = job.step(opt.args(["-S", "-strip-debug", "-passes=strip-dead-prototypes"]).arg(&copy), "ll");
    let printed = printed.map_err(|error| match error {
        toolchain::Error::BadInput(_) if source.language == Language::LlvmText => {
            error.naming(&copy, &source.path).into()
        }
        other => uncompilable(source, other),
    })?;
    Ok(Module { triple, ..printed.module(&source.path)? })
}

/// The error for a tool that failed on IR of our own making, unless the machine was at fault.
fn uncompilable(source: &Source, error: toolchain::Error) -> Error {
    match error {
        toolchain::Error::Machine(_) => error.into(),
        other => Error::Unsupported { path: source.path.clone(), obstacle: Obstacle::Uncompilable(other.into()) },
    }
}
