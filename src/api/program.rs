//! Loaded binaries, and the plans that run on them.

use std::path::Path;

use wavecheck_plan::Syntax;
use wavecheck_session::{self as session, Binary, Resident, Script, Variant, verify};
use wavecheck_toolchain::Latitude;

use crate::usage::Usage;
use crate::{Error, Launch, Options, Report};

/// An AMDGPU code object or a SPIR-V module, ready to run.
///
/// Its global variables keep their values from one [`Program::launch`] to the next. Each plan starts afresh.
pub struct Program {
    binaries: Vec<Binary>,
    options: Options,
    resident: Resident,
}

impl Program {
    /// Reads a binary, a bundle or a host object.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Program, Error> {
        Program::link(&[path], options)
    }

    /// Reads and links several binaries of one kind.
    pub fn link(paths: &[impl AsRef<Path>], options: &Options) -> Result<Program, Error> {
        let binaries = paths.iter().map(|path| Binary::read_one(path.as_ref(), options.target.as_ref()));
        Program::of(binaries.collect::<Result<_, _>>().map_err(Error::new)?, options)
    }

    /// Loads a binary from memory. Reports call it `name`.
    pub fn load(name: &str, bytes: impl Into<Vec<u8>>, options: &Options) -> Result<Program, Error> {
        let binary = Binary::unpack(name.into(), bytes.into(), options.target.as_slice()).and_then(Binary::only);
        Program::of(vec![binary.map_err(Error::new)?], options)
    }

    fn of(binaries: Vec<Binary>, options: &Options) -> Result<Program, Error> {
        let resident = Resident::load(binaries.clone(), &options.settings).map_err(Error::new)?;
        Ok(Program { binaries, options: options.clone(), resident })
    }

    /// Such as `gfx906` or `spirv64`.
    pub fn target(&self) -> &str {
        self.resident.target()
    }

    /// What can be launched.
    pub fn kernels(&self) -> Vec<Kernel> {
        let kernel = |facts: session::KernelFacts| Kernel {
            parameters: facts.arguments.into_iter().map(|argument| argument.description).collect(),
            name: facts.name,
            symbol: facts.symbol,
            wave_size: facts.wave_size,
            shared_bytes: facts.shared_bytes,
            private_bytes: facts.private_bytes,
            max_group_size: facts.max_group_size,
        };
        self.resident.kernels().into_iter().map(kernel).collect()
    }

    /// Runs a kernel to its end, or to its first fault. After a fault, the buffers' contents mean nothing.
    ///
    /// ```
    /// use wavecheck::{Buffer, FindingKind, Launch, Options, Program};
    ///
    /// let mut program = Program::open("corpus/prebuilt/table.gfx1100.co", &Options::new())?;
    /// let (zeros, mut short) = ([0u32; 4], [0u32; 3]);
    /// let launch = Launch::new("apply", 1, 4).arg(Buffer::read_only("a", &zeros)).arg(Buffer::read_only("b", &zeros));
    /// let report = program.launch(launch.arg(Buffer::new("short", &mut short)))?;
    /// let finding = &report.findings()[0];
    /// assert_eq!(finding.kind, FindingKind::OutOfBounds);
    /// assert_eq!((finding.buffer.as_deref(), finding.index), (Some("short"), Some(3)));
    /// # Ok::<(), wavecheck::Error>(())
    /// ```
    pub fn launch(&mut self, launch: Launch) -> Result<Report, Error> {
        let (plan, mut loans) = launch.into_plan().map_err(Error::new)?;
        let (report, steps) = self.resident.launch(&plan, &mut loans).map_err(Error::new)?;
        Report::conclude(report, Some(steps), &self.options)
    }

    /// Runs a plan and checks its expectations, as `wavecheck run` does.
    pub fn run(&self, plan: &Plan) -> Result<Report, Error> {
        judge([&self.binaries[..]], Some(&plan.0), &self.options)
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = Vec::from_iter(self.binaries.iter().map(|binary| &binary.name));
        f.debug_struct("Program").field("binaries", &names).field("target", &self.target()).finish()
    }
}

/// Something in a [`Program`] that can be launched.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Its demangled name.
    pub name: String,
    /// Its name in the binary.
    pub symbol: String,
    /// Each parameter, as far as the binary describes it.
    pub parameters: Vec<String>,
    /// The lanes in a wave.
    pub wave_size: u32,
    /// Its static shared memory.
    pub shared_bytes: u32,
    /// Its static private memory, for each work-item.
    pub private_bytes: u32,
    /// The most work-items in a group that it was compiled for.
    pub max_group_size: Option<u32>,
}

/// Buffers, launches and expectations, in the language of `docs/plans.md`.
#[derive(Clone, Debug)]
pub struct Plan(pub(crate) wavecheck_plan::Plan);

impl Plan {
    /// Reads statements, one a line.
    pub fn parse(text: &str) -> Result<Plan, Error> {
        let name = Path::new("<plan>");
        Plan::of(wavecheck_plan::Plan::parse(text, name, Syntax::Bare), name)
    }

    /// Reads a plan's file, or a source whose comments hold one.
    pub fn open(path: impl AsRef<Path>) -> Result<Plan, Error> {
        Plan::of(wavecheck_plan::Plan::read(path.as_ref()), path.as_ref())
    }

    fn of(read: Result<Option<wavecheck_plan::Plan>, wavecheck_plan::Error>, path: &Path) -> Result<Plan, Error> {
        read.map_err(Error::new)?.map(Plan).ok_or_else(|| Error::new(Usage::EmptyPlan(path.into())))
    }
}

/// Runs a plan on each program and compares every buffer after every launch, as `wavecheck diff` does. The options are
/// those of the first program.
///
/// ```
/// use wavecheck::{FindingKind, Options, Plan, Program};
///
/// let open = |name: &str| Program::open(format!("corpus/prebuilt/checksum.{name}"), &Options::new());
/// let report = wavecheck::compare(&[&open("spv")?, &open("gfx906.co")?], &Plan::open("corpus/prebuilt/checksum.hip")?)?;
/// // LLVM 22 miscompiled this kernel.
/// assert_eq!(report.findings()[0].kind, FindingKind::Mismatch);
/// # Ok::<(), wavecheck::Error>(())
/// ```
pub fn compare(programs: &[&Program], plan: &Plan) -> Result<Report, Error> {
    let [first, _, ..] = programs else { return Err(Error::new(Usage::OneBinary)) };
    judge(programs.iter().map(|program| &program.binaries[..]), Some(&plan.0), &first.options)
}

/// Each list of binaries is one variant. With no plan, one is made up.
pub(crate) fn judge<'a>(
    variants: impl IntoIterator<Item = &'a [Binary]>,
    plan: Option<&wavecheck_plan::Plan>,
    options: &Options,
) -> Result<Report, Error> {
    let variants = variants.into_iter().map(|binaries| Variant::load(binaries.into(), &options.settings));
    let variants = variants.collect::<Result<_, _>>().map_err(Error::new)?;
    let script = plan.map_or(Script::MadeUp { source: "" }, Script::Plan);
    Report::conclude(verify(variants, script, &Latitude::default(), &options.settings), None, options)
}

/// What the command line prints, whether or not there is a verdict.
pub(crate) fn whole(outcome: Result<Report, Error>) -> session::Report {
    outcome.map_or_else(Error::into_report, |report| report.whole)
}
