//! Telling the middle end from the back end, and taking a bad build down to IR and the tools that mishandle it.

use std::path::PathBuf;

use wavecheck_llvm_ir::{Attribute, Function, Item, Linkage, Module, Op};
use wavecheck_toolchain::{self as toolchain, Build, Job, Language, Opt, Options, Source, Target};

use crate::lab::{self, Outcome};
use crate::survey::Suspect;

/// Why a finding cannot be had from `opt` and `llc` alone.
#[derive(Debug, thiserror::Error)]
pub enum NotIsolated {
    #[error("Clang crashes before it has made any IR.")]
    FrontEndCrash,
    #[error("The finding does not show when the IR is printed and given to opt and llc.")]
    Vanishes,
    #[error(transparent)]
    Failed(#[from] toolchain::Error),
}

/// IR, and a build that gets it wrong. If the build has passes, the middle end is at fault.
#[derive(Clone)]
pub struct Subject {
    /// As [`without_names`] gives it.
    pub ir: String,
    pub build: Build,
}

pub struct Opinions {
    pub host: Outcome,
    /// The nearest build for a GPU that is right.
    pub good: Option<Build>,
    /// Whether a nearer one is wrong.
    has_bad: bool,
}

impl Subject {
    /// A job for its build, and the file that the tools start from.
    pub fn start(&self) -> Result<(Job<'_>, PathBuf), toolchain::Error> {
        let job = Job::new(&self.build)?;
        let input = job.source_to_ir(&lab::ir_source(&self.ir), &[])?.path;
        Ok((job, input))
    }

    pub fn isolate(source: &Source, suspect: &Suspect) -> Result<Subject, NotIsolated> {
        // Line tables would clutter every listing, so they stay only if the bug needs them.
        let with_line_tables = |line_tables| {
            let options = Options { line_tables, ..suspect.build.options.clone() };
            Subject::isolate_in(source, suspect, &Build { options, ..suspect.build.clone() })
        };
        with_line_tables(false).or_else(|why| with_line_tables(true).map_err(|_| why))
    }

    fn isolate_in(source: &Source, suspect: &Suspect, bad: &Build) -> Result<Subject, NotIsolated> {
        let job = Job::new(bad)?;
        let subject = |ir: &str, passes: Option<String>| {
            let options = Options { clang_args: Vec::new(), passes, ..bad.options.clone() };
            let subject = Subject { ir: printed(&job, ir).ok()?, build: Build { options, ..bad.clone() } };
            suspect.oracle.judge_ir(&subject.ir, &subject.build).is_wrong().then_some(subject)
        };
        let has_clang = matches!(source.language, Language::Hip | Language::OpenCl);
        let own_passes = bad.options.passes.clone();
        // A source in IR is tried as it was written first, since that serves every target.
        let as_written = (source.language == Language::LlvmText).then(|| source.text.clone());
        let lowered = job.source_to_ir(source, &[]);
        let optimised = lowered.clone().and_then(|ir| match &own_passes {
            Some(passes) => job.middle_end(&ir.path, passes, &[]),
            None => Ok(ir),
        });
        let optimised = optimised.and_then(|ir| ir.text()).ok();
        let inputs = as_written.iter().filter(|_| own_passes.is_none()).chain(&optimised);
        let back_end = inputs.into_iter().find_map(|ir| subject(ir, None));
        if let Some(subject) = back_end.as_ref().filter(|subject| subject.is_right_elsewhere(suspect)) {
            return Ok(subject.clone());
        }

        let (input, pipelines) = match has_clang {
            true => (job.source_to_unoptimised_ir(source, &[]), [job.default_pipeline(), own_passes]),
            false => (lowered, [None, own_passes]),
        };
        let input = input.and_then(|ir| ir.text()).map_err(|error| match error {
            toolchain::Error::Crash(_) => NotIsolated::FrontEndCrash,
            other => other.into(),
        })?;
        let pipeline = Some(pipelines.into_iter().flatten().collect::<Vec<_>>().join(",")).filter(|it| !it.is_empty());
        let inputs = || as_written.iter().chain([&input]);
        let middle_end = pipeline.and_then(|passes| inputs().find_map(|ir| subject(ir, Some(passes.clone()))));
        // The middle end is to blame only if the IR is right without it. llc may repeat its mistake, unless at O0.
        let at_levels = middle_end.iter().flat_map(|it| {
            [it.build.opt, Opt::O0].map(|opt| Subject { ir: it.ir.clone(), build: Build { opt, ..it.build.clone() } })
        });
        let needs_passes = |Subject { ir, build }: &Subject| {
            let is_wrong = |build: &Build| suspect.oracle.judge_ir(ir, build).is_wrong();
            is_wrong(build) && !is_wrong(&lab::with_passes(build, None))
        };
        let unoptimised = || inputs().find_map(|ir| subject(ir, None));
        at_levels.into_iter().find(needs_passes).or_else(unoptimised).or(back_end).ok_or(NotIsolated::Vanishes)
    }

    /// Whether the IR itself is sound. If the reference cannot tell, the host must not get it wrong, and some other way
    /// to build it must get it right.
    fn is_right_elsewhere(&self, suspect: &Suspect) -> bool {
        if suspect.oracle.symptom.is_crash() {
            return true;
        }
        match suspect.oracle.interpret(&self.ir, &self.build) {
            Outcome::Other(_) => {}
            outcome => return outcome.is_right(),
        }
        let Opinions { host, good, has_bad } = self.opinions(suspect);
        !host.is_wrong() && (good.is_some() || host.is_right() && !has_bad)
    }

    /// How the IR fares in other builds.
    pub fn opinions(&self, suspect: &Suspect) -> Opinions {
        let builds = suspect.comparable(&self.build, Language::LlvmText);
        let (hosts, others): (Vec<Build>, _) = builds.into_iter().partition(|build| build.target == Target::Host);
        let judge = |build: &Build| suspect.oracle.judge_ir(&self.ir, build);
        let host = hosts.first().map_or(Outcome::Other(String::new()), judge);
        let mut has_bad = false;
        let good = others.into_iter().find(|build| {
            let outcome = judge(build);
            has_bad |= outcome.is_wrong();
            outcome.is_right()
        });
        Opinions { host, good, has_bad }
    }

    /// The same with its functions inlined into its kernels, if it has any others.
    pub fn inlined(&self) -> Option<Subject> {
        let mut module = model(&self.ir);
        let is_called = |function: &&Function| function.is_defined() && !module.is_entry(function);
        let called = Vec::from_iter(module.functions().filter(is_called).map(|function| function.name.clone()));
        called.first()?;
        module.edit_function_attributes(|attributes| {
            ["noinline", "optnone"].into_iter().for_each(|it| attributes.remove(it))
        });
        for function in module.functions_mut().filter(|function| called.contains(&function.name)) {
            function.attributes.0.push(Attribute::word("alwaysinline"));
            (function.linkage, function.qualifiers) = (Some(Linkage::Internal), Default::default());
        }
        let marked = Subject { ir: module.to_string(), build: self.build.clone() };
        let (job, input) = marked.start().ok()?;
        let ir = without_names(&job.middle_end(&input, "always-inline,globaldce", &[]).ok()?.text().ok()?);
        Some(Subject { ir, build: self.build.clone() })
    }

    pub fn instructions(&self) -> usize {
        count_instructions(&self.ir)
    }
}

pub fn printed(job: &Job, ir: &str) -> Result<String, toolchain::Error> {
    let path = job.write("ll", ir)?;
    Ok(without_names(&job.step(job.tool("opt")?.args(["-S", "-disable-verify"]).arg(path), "ll")?.text()?))
}

/// IR in the model's own spelling, without the name of the file that it came from. So equal modules have equal text.
pub fn without_names(ir: &str) -> String {
    let Ok(mut module) = Module::read(ir) else { return ir.into() };
    module.items.retain(|item| !matches!(item, Item::SourceFilename(_)));
    module.to_string().trim_start().into()
}

/// IR that is beyond the model counts as empty, so that only `llvm-reduce` works on it.
pub fn model(ir: &str) -> Module {
    Module::read(ir).unwrap_or_default()
}

pub fn count_instructions(ir: &str) -> usize {
    model(ir).instructions().filter(|instruction| !matches!(instruction.op, Op::DebugRecord { .. })).count()
}
