//! The groups of flags that several subcommands share.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use wavecheck_plan::{Place, Plan, Syntax};
use wavecheck_session::{Checks, Error, Settings, TraceFocus};
use wavecheck_toolchain::{Build, CommandLog, Language, Llvm, Opt, Options, Source, Target};

use crate::output::to_stderr;
use crate::usage::Usage;

/// The text of each `CALL` statement, and where it stands.
type Statements = Vec<(Place, String)>;

#[derive(clap::Args)]
#[command(next_help_heading = "Plan")]
pub struct PlanFlags {
    /// A plan, or a source whose comments hold one
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// One statement of a plan; may repeat
    #[arg(short = 'e', value_name = "STATEMENT", conflicts_with = "plan")]
    statements: Vec<String>,
}

impl PlanFlags {
    /// The plan that the flags give, if they give one.
    pub fn given(&self) -> Result<Option<Plan>, Error> {
        let (plan, name) = match &self.plan {
            Some(path) => (read_plan(path)?, path.as_path()),
            None if self.statements.is_empty() => return Ok(None),
            None => (Plan::parse(&self.statements.join("\n"), Path::new("-e"), Syntax::Bare)?, Path::new("-e")),
        };
        plan.map(Some).ok_or_else(|| Usage::EmptyPlan(name.into()).into())
    }

    /// The plan that the flags give, or else the one in the source's comments.
    pub fn given_or_in(&self, source: &Source) -> Result<Option<Plan>, Error> {
        match self.given()? {
            None if source.language != Language::Bitcode => read_plan(&source.path),
            plan => Ok(plan),
        }
    }

    /// As [`PlanFlags::given_or_in`], for a command that takes `CALL` statements too.
    pub fn with_calls(&self, source: &Source) -> Result<(Option<Plan>, Statements), Error> {
        // Reading the plan says what is wrong with a file that is no text.
        let (text, path) = match &self.plan {
            Some(path) => (std::fs::read_to_string(path).unwrap_or_default(), path.as_path()),
            None if self.statements.is_empty() => (source.text.clone(), source.path.as_path()),
            None => (self.statements.join("\n"), Path::new("-e")),
        };
        let calls = calls_in(&text, path)?;
        if calls.is_empty() {
            return Ok((self.given_or_in(source)?, calls));
        }
        let is_call = |number| calls.iter().any(|(place, _)| place.line == number);
        let rest: Vec<&str> =
            (1..).zip(text.lines()).map(|(number, line)| if is_call(number) { "" } else { line }).collect();
        let rest = rest.join("\n");
        let syntax = if self.statements.is_empty() { Syntax::of(path, &rest) } else { Syntax::Bare };
        Ok((Plan::parse(&rest, path, syntax)?, calls))
    }

    /// The file that the plan comes from, unless it comes from `-e`.
    pub fn file<'a>(&'a self, source: Option<&'a Path>) -> Option<&'a Path> {
        self.plan.as_deref().or(source).filter(|_| self.statements.is_empty())
    }
}

fn read_plan(path: &Path) -> Result<Option<Plan>, Error> {
    note_read(path)?;
    Ok(Plan::read(path)?)
}

/// The `CALL` statements in the text of a file.
pub fn calls_in(text: &str, path: &Path) -> Result<Statements, Error> {
    let name = path.display().to_string();
    let calls = Vec::from_iter(wavecheck_plan::calls(text).map(|(line, call)| (Place::new(&name, line), call.into())));
    if !calls.is_empty() {
        note_read(path)?;
    }
    Ok(calls)
}

/// Tells the test runner, which wants to know that a test's expectations were read.
fn note_read(path: &Path) -> Result<(), Error> {
    if let Some(log) = std::env::var_os(wavecheck_suite::PLAN_LOG_VARIABLE) {
        let mut entry = path.canonicalize().unwrap_or(path.into()).into_os_string().into_encoded_bytes();
        entry.push(0);
        let file = std::fs::File::options().create(true).append(true).open(&log);
        file.and_then(|mut file| file.write_all(&entry)).map_err(Usage::file("write", log))?;
    }
    Ok(())
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Running")]
pub struct RunFlags {
    /// The optional checks: waits, abi, hazards, races, memory-order, undefined, approximations, valid, all or none [default: waits,abi]
    #[arg(long = "check", value_name = "NAME[,NAME]")]
    checks: Vec<String>,
    /// Spread work-groups over this many threads, even when they use global atomics
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The size of SPIR-V's subgroups: a power of two up to 64
    #[arg(long, value_name = "N", value_parser = subgroup_size)]
    subgroup_size: Option<u32>,
    /// The stack of each work-item, for kernels whose stack has no static bound
    #[arg(long, value_name = "BYTES")]
    stack_size: Option<u32>,
    /// Seeds the garbage in undefined state, and the inputs of a made-up plan [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// End a launch with the finding `timeout` after this many steps
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// End a launch with the finding `timeout` after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Set a specialisation constant of a SPIR-V module; may repeat
    #[arg(long = "spec-constant", value_name = "ID=VALUE", value_parser = specialisation)]
    specialisations: Vec<(u32, String)>,
    /// Give Vulkan shaders robust access: outside a buffer, a load gives zeros and a store does nothing
    #[arg(long)]
    robust: bool,
    /// Print each instruction that one wave runs, with the values that it wrote
    #[arg(long)]
    trace: bool,
    /// Trace a wave of this work-group [default: 0]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = group_id)]
    trace_group: Option<[u32; 3]>,
    /// Trace this wave of the work-group [default: 0]
    #[arg(long, value_name = "N")]
    trace_wave: Option<u32>,
    /// Trace only this lane of the wave
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..64))]
    trace_lane: Option<u32>,
}

impl RunFlags {
    /// These flags, with `defaults` for those that change a verdict and were not given.
    pub fn or(self, defaults: RunFlags) -> RunFlags {
        RunFlags {
            checks: given_or(self.checks, defaults.checks),
            threads: self.threads.or(defaults.threads),
            subgroup_size: self.subgroup_size.or(defaults.subgroup_size),
            stack_size: self.stack_size.or(defaults.stack_size),
            seed: self.seed.or(defaults.seed),
            max_steps: self.max_steps.or(defaults.max_steps),
            timeout: self.timeout.or(defaults.timeout),
            specialisations: given_or(self.specialisations, defaults.specialisations),
            robust: self.robust || defaults.robust,
            ..self
        }
    }

    /// These flags, for code that no person wrote. There a hazard is a finding by default.
    pub fn for_compiled_code(self) -> RunFlags {
        RunFlags { checks: given_or(self.checks, vec!["waits,abi,hazards".into()]), ..self }
    }

    /// A message that was lowered too weakly still arrives here, so only these checks can tell.
    pub fn for_messages(self) -> RunFlags {
        RunFlags { checks: given_or(self.checks, vec!["waits,abi,hazards,races,memory-order".into()]), ..self }
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let checks = if self.checks.is_empty() { Ok(Checks::default()) } else { self.checks.join(",").parse() };
        Ok(Settings {
            checks: checks.map_err(Usage::Checks)?,
            threads: self.threads.map(usize::from),
            subgroup_size: self.subgroup_size,
            stack_size: self.stack_size,
            seed: self.seed.unwrap_or(0),
            max_steps: self.max_steps,
            timeout: self.timeout,
            trace: (self.trace || self.trace_group.is_some() || self.trace_wave.or(self.trace_lane).is_some()).then(
                || TraceFocus {
                    group: self.trace_group.unwrap_or_default(),
                    wave: self.trace_wave.unwrap_or_default(),
                    lane: self.trace_lane,
                },
            ),
            cancel: None,
            histories: false,
            robust: self.robust,
            flush_singles: false,
            descriptor_counts: Default::default(),
            specialisations: self.specialisations.iter().cloned().collect(),
        })
    }
}

fn given_or<T>(given: Vec<T>, default: Vec<T>) -> Vec<T> {
    if given.is_empty() { default } else { given }
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    text.parse()
        .ok()
        .filter(|size: &u32| size.is_power_of_two() && *size <= 64)
        .ok_or("it must be 1, 2, 4, 8, 16, 32 or 64")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= 1e9);
    number.map(Duration::from_secs_f64).ok_or("it must be a positive number of seconds")
}

fn group_id(text: &str) -> Result<[u32; 3], &'static str> {
    let numbers: Option<Vec<u32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let numbers = numbers.filter(|numbers| numbers.len() <= 3).ok_or("it must be one to three numbers, as in 2,1")?;
    Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0)))
}

fn specialisation(text: &str) -> Result<(u32, String), &'static str> {
    let pair = text.split_once('=').and_then(|(id, value)| Some((id.trim().parse().ok()?, value.trim().into())));
    pair.ok_or("it must be a SpecId and a value, as in 3=1.5")
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Building")]
pub struct BuildFlags {
    /// A gfx name (gfx1100:wave64 for the other wave size), spirv64, spirv32, spirv64:khronos, amdgcnspirv, vulkan, reference or host
    #[arg(long = "target", value_name = "T", value_delimiter = ',')]
    pub targets: Vec<Target>,
    /// O0, O1, O2, O3 or Os [default: O2]
    #[arg(long = "opt", value_name = "LEVEL", value_delimiter = ',')]
    pub opts: Vec<Opt>,
    /// A major version, or the bin directory of an LLVM build [default: $WAVECHECK_LLVM, else the newest]
    #[arg(long = "llvm", value_name = "L")]
    pub llvms: Vec<String>,
    /// A flag for clang
    #[arg(long = "clang-arg", value_name = "FLAG", allow_hyphen_values = true)]
    clang_args: Vec<String>,
    /// A flag for llc
    #[arg(long = "llc-arg", value_name = "FLAG", allow_hyphen_values = true)]
    llc_args: Vec<String>,
    /// Search this directory for headers
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Run opt with this pipeline before llc; for vulkan, run spirv-opt with these passes
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    /// Report a tool that runs this long as a compiler crash [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub compile_timeout: Option<Duration>,
    /// Print every command, ready to paste into a shell, and keep the files that they name
    #[arg(short, long)]
    verbose: bool,
}

impl BuildFlags {
    /// Whether they say what code to make, and not only which toolchain makes it.
    pub fn describes_code(&self) -> bool {
        let has_arguments = [&self.clang_args, &self.llc_args, &self.includes, &self.defines].map(|it| !it.is_empty());
        !self.targets.is_empty() || !self.opts.is_empty() || self.passes.is_some() || has_arguments.contains(&true)
    }

    /// Whether they name builds of their own, in place of those that a test's `llc` lines make.
    pub fn overrides_run_lines(&self) -> bool {
        !self.targets.is_empty() || !self.opts.is_empty() || self.passes.is_some()
    }

    pub fn toolchains(&self) -> Result<Vec<Llvm>, Error> {
        let named = self.llvms.iter().map(|name| Some(&**name));
        Ok(named.chain(self.llvms.is_empty().then_some(None)).map(Llvm::choose).collect::<Result<_, _>>()?)
    }

    /// The code that `other` describes, made by this toolchain if one is named.
    pub fn with_code_of(self, other: BuildFlags) -> BuildFlags {
        BuildFlags {
            llvms: given_or(self.llvms, other.llvms),
            compile_timeout: self.compile_timeout.or(other.compile_timeout),
            verbose: self.verbose,
            ..other
        }
    }

    pub fn options(&self) -> Options {
        let includes = self.includes.iter().map(|directory| format!("-I{directory}"));
        let defines = self.defines.iter().map(|definition| format!("-D{definition}"));
        Options {
            clang_args: includes.chain(defines).chain(self.clang_args.iter().cloned()).collect(),
            llc_args: self.llc_args.clone(),
            passes: self.passes.clone(),
            line_tables: false,
            time_limit: self.compile_timeout.unwrap_or(Options::DEFAULT_TIME_LIMIT),
            log: self.verbose.then(|| Arc::new(to_stderr) as CommandLog),
        }
    }

    /// Every combination of the toolchains, targets and levels named. With no target named, they are those of
    /// `defaults` that each toolchain has a back end for.
    pub fn builds(&self, defaults: &[Target], options: &Options) -> Result<Vec<Build>, Error> {
        let names =
            if self.llvms.is_empty() { vec![None] } else { self.llvms.iter().map(|name| Some(&**name)).collect() };
        let opts = if self.opts.is_empty() { &[Opt::default()] } else { &self.opts[..] };
        let mut builds: Vec<Build> = Vec::new();
        for name in names {
            // The reference reads LLVM IR by itself.
            let needs_none = name.is_none() && self.targets == [Target::Reference];
            let llvm = Llvm::choose(name).or_else(|error| if needs_none { Ok(Llvm::absent()) } else { Err(error) })?;
            let mut targets = self.targets.clone();
            if targets.is_empty() {
                if defaults.len() > 1 {
                    llvm.check()?;
                }
                targets.extend(defaults.iter().filter(|target| defaults.len() == 1 || llvm.supports(target)).cloned());
                for target in defaults.iter().filter(|target| !targets.contains(target)) {
                    to_stderr(&format!("warning: {target} is left out, since LLVM {llvm} has no back end for it"));
                }
            }
            for (target, &opt) in targets.iter().flat_map(|target| opts.iter().map(move |opt| (target, opt))) {
                // Few toolchains come with the translator, so one that nobody named gives way to one that has it.
                let has_translator = |other: &Llvm| other.supports(target);
                let is_lacking = name.is_none() && matches!(target, Target::Khronos { .. }) && !has_translator(&llvm);
                let other = is_lacking.then(|| Llvm::installed().into_iter().find(has_translator)).flatten();
                let llvm = other.as_ref().unwrap_or(&llvm);
                if !builds.iter().any(|known| (known.llvm.bin(), &known.target, known.opt) == (llvm.bin(), target, opt))
                {
                    builds.push(Build { llvm: llvm.clone(), target: target.clone(), opt, options: options.clone() });
                }
            }
        }
        if builds.is_empty() {
            return Err(Usage::NoBackEnds.into());
        }
        Ok(builds)
    }
}

/// The targets of a source when none is named.
pub fn default_targets(source: &Source) -> Vec<Target> {
    source.fixed_target().map_or_else(Target::defaults, |target| vec![target])
}
