//! Compiling sources with an installed LLVM.

use std::path::Path;

use wavecheck_toolchain::{self as toolchain, Job, Language, Llvm, Source};

use crate::usage::Usage;
use crate::{Error, Options, Plan, Report};

/// One way to compile a source. Each method does what the command line's flag of that name does.
///
/// ```no_run
/// use wavecheck::{Build, Options, Program};
///
/// let bytes = Build::new("gfx1100").opt("O3").llc_arg("-global-isel").compile("kernel.hip")?;
/// let program = Program::load("kernel", bytes, &Options::new())?;
/// # Ok::<(), wavecheck::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    target: String,
    opt: String,
    llvm: Option<String>,
    clang_args: Vec<String>,
    llc_args: Vec<String>,
    passes: Option<String>,
}

impl Build {
    /// For a target such as `gfx906` or `spirv64`, at `O2`, with `WAVECHECK_LLVM` or else the newest LLVM.
    pub fn new(target: &str) -> Build {
        let (llvm, clang_args, llc_args, passes) = Default::default();
        Build { target: target.into(), opt: "O2".into(), llvm, clang_args, llc_args, passes }
    }

    /// `O0`, `O1`, `O2`, `O3` or `Os`.
    pub fn opt(self, level: &str) -> Build {
        Build { opt: level.into(), ..self }
    }

    /// A major version, or the `bin` directory of an LLVM build.
    pub fn llvm(self, toolchain: &str) -> Build {
        Build { llvm: Some(toolchain.into()), ..self }
    }

    /// Adds a flag for clang.
    pub fn clang_arg(mut self, flag: &str) -> Build {
        self.clang_args.push(flag.into());
        self
    }

    /// Adds a flag for `llc`.
    pub fn llc_arg(mut self, flag: &str) -> Build {
        self.llc_args.push(flag.into());
        self
    }

    /// Runs `opt` with this pipeline before `llc`.
    pub fn passes(self, pipeline: &str) -> Build {
        Build { passes: Some(pipeline.into()), ..self }
    }

    /// Makes a binary of a source in any language that `wavecheck compile` takes.
    pub fn compile(&self, source: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
        let (source, build) = (Source::open(source.as_ref()).map_err(Error::new)?, self.resolve()?);
        Ok(Job::new(&build).and_then(|job| job.compile(&source)).map_err(Error::new)?.bytes)
    }

    fn resolve(&self) -> Result<toolchain::Build, Error> {
        let refuse = |what| move |why| Error::new(Usage::Value { what, why });
        let Build { clang_args, llc_args, passes, .. } = self.clone();
        Ok(toolchain::Build {
            target: self.target.parse().map_err(refuse("target"))?,
            opt: self.opt.parse().map_err(refuse("opt"))?,
            llvm: Llvm::choose(self.llvm.as_deref()).map_err(Error::new)?,
            options: toolchain::Options { clang_args, llc_args, passes, line_tables: true, ..Default::default() },
        })
    }
}

/// Compiles a source for each build and compares the results, as `wavecheck cross` does. With no plan, the one in the
/// source's comments is used, or else one is made up.
///
/// ```no_run
/// use wavecheck::{Build, Options};
///
/// let builds = [Build::new("spirv64"), Build::new("gfx906"), Build::new("gfx906").opt("O0")];
/// wavecheck::cross("kernel.hip", &builds, None, &Options::new())?.assert_passed();
/// # Ok::<(), wavecheck::Error>(())
/// ```
pub fn cross(
    source: impl AsRef<Path>,
    builds: &[Build],
    plan: Option<&Plan>,
    options: &Options,
) -> Result<Report, Error> {
    if builds.is_empty() {
        return Err(Error::new(Usage::NoBuild));
    }
    let source = Source::open(source.as_ref()).map_err(Error::new)?;
    let builds: Vec<_> = builds.iter().map(Build::resolve).collect::<Result<_, _>>()?;
    let has_own = plan.is_none() && source.language != Language::Bitcode;
    let own = has_own.then(|| wavecheck_plan::Plan::read(&source.path)).transpose().map_err(Error::new)?.flatten();
    let plan = plan.map(|plan| &plan.0).or(own.as_ref());
    Report::conclude(wavecheck_session::cross(&source, &builds, plan, &options.settings), None, options)
}
