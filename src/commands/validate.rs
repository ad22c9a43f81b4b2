//! `wavecheck validate`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use wavecheck_llvm_ir::Module;
use wavecheck_plan::Place;
use wavecheck_session::{Error, Settings};
use wavecheck_toolchain::process::in_parallel;
use wavecheck_toolchain::{Build, Job, Language, Llvm, Source, Target};
use wavecheck_validate::{BadCall, Call, MachineTest, Recipe, Recipes, Request, Row, validate};

use crate::commands::llc::LOG_SUFFIX;
use crate::flags::{BuildFlags, RunFlags, calls_in};
use crate::guard::guarded;
use crate::output::VerdictFlags;
use crate::summary::{Entry, Summary};
use crate::usage::Usage;

#[derive(clap::Args)]
#[command(after_help = "The builds are each file's own llc RUN lines, unless --target, --opt or --passes is given.\n\
                        Exit status: 1 for any finding, else 0 if any function passed, else 3.")]
pub struct Args {
    /// LLVM IR (.ll, .bc, .mir), and folders of it or of what `wavecheck llc` logged
    #[arg(required_unless_present = "messages", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write kernels that pass messages at every scope and order to this .ll file, and judge them too
    #[arg(long, value_name = "FILE")]
    messages: Option<PathBuf>,
    /// Judge only this function; may repeat
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Try this many times as many inputs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    effort: u32,
    /// Compare the results that a function computes and drops too. Storing them changes its code
    #[arg(long)]
    keep_unused: bool,
    /// Take only the Kth of every N files, counting from 1
    #[arg(long, value_name = "K/N", value_parser = shard, default_value = "1/1", hide_default_value = true)]
    shard: (usize, usize),
    /// The --json output of an earlier run, whose findings are known and do not fail this one
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    building: BuildFlags,
    #[command(flatten)]
    running: RunFlags,
    #[command(flatten)]
    verdict: VerdictFlags,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let pair =
        text.split_once('/').and_then(|(nth, count)| Some((nth.trim().parse().ok()?, count.trim().parse().ok()?)));
    pair.filter(|(nth, count)| (1..=*count).contains(nth)).ok_or("it must be K/N with K from 1 to N, as in 2/4")
}

pub fn run(args: &Args) -> ExitCode {
    args.verdict.conclude(guarded(|| {
        let known = args.baseline.as_deref().map(Entry::read_all).transpose()?.unwrap_or_default();
        let mut summary = judge_all(args)?;
        summary.excuse(&known);
        if let Some(path) = &args.junit {
            std::fs::write(path, summary.junit()).map_err(Usage::file("write", path))?;
        }
        Ok(summary.into_report(args.verdict.format.json))
    }))
}

/// The files that are named, and those in the named folders whose names end in one of these ways.
pub fn files_under(paths: &[PathBuf], suffixes: &[&str]) -> Result<Vec<PathBuf>, Error> {
    let is_wanted = |path: &Path| suffixes.iter().any(|suffix| path.to_string_lossy().ends_with(suffix));
    let mut files = Vec::new();
    for path in paths {
        for entry in walkdir::WalkDir::new(path).sort_by_file_name().follow_links(true) {
            let entry =
                entry.map_err(|error| Usage::file("read", error.path().unwrap_or(path).to_owned())(error.into()))?;
            files.extend(
                (!entry.file_type().is_dir() && (entry.depth() == 0 || is_wanted(entry.path())))
                    .then(|| entry.into_path()),
            );
        }
    }
    Ok(files)
}

fn judge_all(args: &Args) -> Result<Summary, Error> {
    if let Some(path) = &args.messages {
        std::fs::write(path, wavecheck_fuzz::messages().to_string()).map_err(Usage::file("write", path))?;
    }
    let paths = Vec::from_iter(args.paths.iter().chain(&args.messages).cloned());
    let files = files_under(&paths, &[".ll", ".bc", ".mir", LOG_SUFFIX])?;
    let is_one_file = files.len() == 1 && !paths[0].is_dir();
    let files: Vec<PathBuf> = files.into_iter().skip(args.shard.0 - 1).step_by(args.shard.1).collect();
    let running = if args.messages.is_some() { args.running.clone().for_messages() } else { args.running.clone() };
    let (settings, mut summary) = (running.for_compiled_code().settings()?, Summary::default());
    let llvms = if files.iter().all(|file| file.to_string_lossy().ends_with(LOG_SUFFIX)) {
        Vec::new()
    } else {
        args.building.toolchains()?
    };
    let bar = if is_one_file { ProgressBar::hidden() } else { ProgressBar::new(files.len() as u64) };
    ProgressStyle::with_template("{wide_bar} {pos} of {len} files, {eta} to go")
        .into_iter()
        .for_each(|style| bar.set_style(style));
    let judged = in_parallel(&files, |path| {
        let outcome = guarded(|| judge_file(args, path, &llvms, &settings));
        bar.inc(1);
        outcome
    });
    bar.finish_and_clear();
    for (path, outcome) in std::iter::zip(&files, judged) {
        match outcome {
            Ok(entries) if entries.is_empty() => summary.skipped.push(path.clone()),
            Ok(entries) => summary.entries.extend(entries),
            Err(error) if is_one_file => return Err(error),
            Err(error) => summary.errors.push(error.within(path.display())),
        }
    }
    Ok(summary)
}

fn judge_file(args: &Args, path: &Path, llvms: &[Llvm], settings: &Settings) -> Result<Vec<Entry>, Error> {
    if path.to_string_lossy().ends_with(LOG_SUFFIX) {
        return Entry::read_all(path);
    }
    if path.extension().is_some_and(|suffix| suffix == "mir") {
        return judge_machine_ir(args, path, llvms, settings);
    }
    let source = Source::open(path)?;
    let Some((module, recipes)) = module_and_recipes(&source, &args.building, llvms)? else {
        return Err(Usage::NotIr(path.into()).into());
    };
    let calls = &calls(&calls_in(&source.text, path)?, &module)?;
    let Args { functions, effort, .. } = args;
    judge(
        &Request {
            source: &source,
            module: &module,
            functions,
            calls,
            effort: *effort,
            keeps_unused: args.keep_unused,
            wraps: false,
            settings,
        },
        &recipes,
    )
}

fn judge_machine_ir(args: &Args, path: &Path, llvms: &[Llvm], settings: &Settings) -> Result<Vec<Entry>, Error> {
    let text = &Source::read_text(path)?;
    let test = MachineTest { path, text, functions: &args.functions, effort: args.effort, settings };
    let mut entries = Vec::new();
    for llvm in llvms {
        let options = args.building.options();
        for mut row in
            test.validate(&Build { llvm: llvm.clone(), target: Target::Reference, opt: Default::default(), options })?
        {
            row.build.extend((llvms.len() > 1).then(|| format!(" (LLVM {llvm})")));
            entries.push(row.into());
        }
    }
    Ok(entries)
}

/// The module in a source that is LLVM IR, and its builds: those that the flags name, or else those of its `llc` lines.
pub fn module_and_recipes(
    source: &Source,
    flags: &BuildFlags,
    llvms: &[Llvm],
) -> Result<Option<(Module, Vec<Recipe>)>, Error> {
    let options = flags.options();
    let base = |llvm: &Llvm| Build {
        llvm: llvm.clone(),
        target: Target::Spirv64,
        opt: Default::default(),
        options: options.clone(),
    };
    let Some(module) = read_ir(source, &base(&llvms[0]))? else { return Ok(None) };
    let (mut recipes, mut has_run_lines) = (Vec::new(), false);
    for llvm in llvms {
        let Recipes { all, skipped } = Recipes::of_run_lines(&source.text, &module, &base(llvm));
        has_run_lines |= skipped + all.len() > 0;
        for mut recipe in all {
            recipe.name.extend((llvms.len() > 1).then(|| format!(" (LLVM {llvm})")));
            recipes.push(recipe);
        }
    }
    if flags.overrides_run_lines() || !has_run_lines {
        let targets = match recipes.is_empty() {
            true => wavecheck_validate::default_targets(&module),
            false => recipes.into_iter().map(|recipe| recipe.build.target).collect(),
        };
        let is_for_others = targets.is_empty() && flags.targets.is_empty();
        recipes = if is_for_others { Vec::new() } else { of_builds(&flags.builds(&targets, &options)?) };
    }
    Ok(Some((module, recipes)))
}

/// A source's module, if it is LLVM IR.
pub fn read_ir(source: &Source, build: &Build) -> Result<Option<Module>, Error> {
    Ok(matches!(source.language, Language::LlvmText | Language::Bitcode)
        .then(|| Job::new(build)?.module(source))
        .transpose()?)
}

/// Reads `CALL` statements, which must name functions of the module.
pub fn calls(statements: &[(Place, String)], module: &Module) -> Result<Vec<Call>, Error> {
    let read = |(place, text): &(Place, String)| {
        let call = Call::parse(place.clone(), text)?;
        let is_defined = module.function(&call.function).is_some_and(|function| function.is_defined());
        if is_defined { Ok(call) } else { Err(call.refuse(BadCall::NoSuchFunction(call.function.clone()))) }
    };
    statements.iter().map(read).collect()
}

pub fn of_builds(builds: &[Build]) -> Vec<Recipe> {
    let builds: Vec<Build> = builds.iter().filter(|build| build.target.has_binary()).cloned().collect();
    builds.iter().map(|build| Recipe::of_build(build.clone(), wavecheck_session::name_among(build, &builds))).collect()
}

/// A row for each function and build, by function.
pub fn rows(request: &Request, recipes: &[Recipe]) -> Result<Vec<Row>, Error> {
    let mut rows = Vec::new();
    for of_build in in_parallel(recipes, |recipe| validate(request, recipe)) {
        rows.extend(of_build?);
    }
    rows.sort_by_key(|row| row.line);
    Ok(rows)
}

pub fn judge(request: &Request, recipes: &[Recipe]) -> Result<Vec<Entry>, Error> {
    Ok(rows(request, recipes)?.into_iter().map(Entry::from).collect())
}
