//! Internal to wavecheck, with no stable API: a kernel's source, compiled for the CPU and run in a child process.
//!
//! This is the reference that says which side is wrong, so it shares nothing with the decoders, the JIT or the device.
//! To share little with the compiler under test too, it runs no middle end, and `llc` at `-O0`. It has no waves, so
//! whatever crosses lanes is unsupported.

mod adapt;
mod builtins;
mod run;
mod signature;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

pub use run::{Argument, Buffer, Launch, Run, Stop};
use tempfile::TempDir;
use wavecheck_toolchain::process::Deadline;
use wavecheck_toolchain::{Build, Error, Job, Language, Latitude, Opt, Options, Source, Target};

const RUNTIME: &str = include_str!("../runtime/runtime.c");

/// An executable that holds a source's kernels.
pub struct Program {
    pub kernels: Vec<Kernel>,
    pub latitude: Latitude,
    folder: TempDir,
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
        let job = Job::new(&build)?;
        let ir = canonical_ir(source, &job)?;
        let cannot = |why: String| Error::Unsupported(format!("{}: {why}", source.path.display()));
        let adapted = adapt::for_host(&ir, &build).map_err(cannot)?;
        let refused = |error: Error| cannot(format!("it cannot be compiled for the host: {error}"));
        let flags = ["-relocation-model=pic", "-trap-unreachable"];
        let object = job.codegen(&job.write("ll", &adapted.text)?, &flags).map_err(refused)?;

        let mut link = c_compiler()?;
        link.arg(runtime_object(&job)?).arg(object.path).args(["-no-pie", "-lm"]);
        // The system's linker may be years older than the toolchain that wrote the object.
        if let Some(folder) = build.llvm.linker().ok().as_deref().and_then(Path::parent) {
            link.arg("-fuse-ld=lld").arg("-B").arg(folder);
        }
        let linked = job.step(&mut link, "exe").map_err(refused)?;

        let folder = tempfile::Builder::new().prefix("wavecheck-").tempdir().map_err(scratch_error)?;
        let mut program = Program { kernels: adapted.kernels, latitude: Latitude::of(&source.text, &ir), folder };
        std::fs::hard_link(linked.path, program.executable()).map_err(scratch_error)?;
        program.learn_sizes(&build.options)?;
        Ok(program)
    }

    fn executable(&self) -> PathBuf {
        self.folder.path().join("kernels")
    }

    /// LLVM has laid the parameters' types out, and the executable prints their sizes.
    fn learn_sizes(&mut self, options: &Options) -> Result<(), Error> {
        let output = Deadline::after(options.time_limit).output(&mut Command::new(self.executable()));
        let printed = String::from_utf8_lossy(&output.map_err(scratch_error)?.stdout).into_owned();
        let mut sizes = printed.lines().map(str::parse);
        for param in self.kernels.iter_mut().flat_map(|kernel| &mut kernel.params) {
            let size = sizes.next().and_then(Result::ok);
            param.bytes = size.ok_or_else(|| Error::Unsupported("the host's executable does not start".into()))?;
        }
        Ok(())
    }
}

fn c_compiler() -> Result<Command, Error> {
    let missing = || Error::BadInput("the host target needs a C compiler, `cc`, on PATH".into());
    wavecheck_toolchain::find_on_path("cc").map(Command::new).ok_or_else(missing)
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
    std::fs::write(&path, object).map(|()| path).map_err(scratch_error)
}

/// A source as unoptimised IR in the form that LLVM prints, in a dialect whose pointers in memory have 64 bits.
fn canonical_ir(source: &Source, job: &Job) -> Result<String, Error> {
    let through_clang = |target: Target| {
        let build = Build { target, ..job.build.clone() };
        Job::new(&build)?.source_to_bare_ir(source)?.text()
    };
    let text = match source.language {
        Language::Hip => through_clang("gfx906".parse().map_err(Error::BadInput)?)?,
        Language::OpenCl => through_clang(Target::Spirv64)?,
        Language::LlvmText => source.text.clone(),
        Language::Bitcode => job.step(job.tool("llvm-dis")?.arg(&source.path), "ll")?.text()?,
        Language::AmdgpuAssembly | Language::SpirvAssembly => {
            return Err(Error::Unsupported(format!(
                "{} is assembly, which the host cannot run",
                source.path.display()
            )));
        }
    };
    let (text, triple) = adapt::without_triple(&text);
    let copy = job.write("ll", &text)?;
    let mut opt = job.tool("opt")?;
    let printed = job.step(opt.args(["-S", "-strip-debug", "-passes=strip-dead-prototypes"]).arg(&copy), "ll");
    let printed = printed.map_err(|error| match error {
        Error::BadInput(message) if source.language == Language::LlvmText => {
            Error::BadInput(message.replace(&*copy.to_string_lossy(), &source.path.to_string_lossy()))
        }
        other => Error::Unsupported(format!("{}: {other}", source.path.display())),
    })?;
    Ok(triple + &printed.text()?)
}

fn scratch_error(error: std::io::Error) -> Error {
    Error::BadInput(format!("cannot run the host target in {}: {error}", std::env::temp_dir().display()))
}
