//! `wavecheck fuzz`.

use std::io::IsTerminal;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use wavecheck_fuzz::{Bug, Campaign, NEWEST_GENERATOR, Progress, Record, Stop, Subject, Tally, Test};
use wavecheck_session::{Checks, Error, Settings, Verdict};
use wavecheck_toolchain::{Build, Options, Source, Target, process};

use crate::commands::validate::{files_under, module_and_recipes};
use crate::flags::{BuildFlags, seconds};
use crate::output::{Format, to_stderr, to_stdout};
use crate::render::count;
use crate::usage::Usage;

/// Far more than a generated kernel takes, so that only wrong code meets them.
const MAX_STEPS: u64 = 20_000_000;
const COMPILE_TIME_LIMIT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(
    after_help = "--target, --opt, --selector and --llvm may repeat. Each build is compared with the reference. The \
                        default targets are spirv64, gfx906 and gfx1100. Run the same command again to resume."
)]
pub struct Args {
    /// The seeds to run; B is excluded
    #[arg(long, value_name = "A..B", value_parser = seeds, required_unless_present_any = ["merge", "print"])]
    seeds: Option<Range<u64>>,
    /// The campaign's folder: new, empty, or that of a campaign to add to
    #[arg(long, value_name = "DIR", required_unless_present = "print")]
    out: Option<PathBuf>,
    /// Run nothing, and add up these campaigns, whose seeds are disjoint
    #[arg(long, value_name = "DIR", num_args = 1.., conflicts_with = "seeds")]
    merge: Vec<PathBuf>,
    /// Run nothing, and print the kernel of a seed
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "out", "merge", "json"])]
    print: Option<u64>,
    /// Change the functions of these tests in LLVM IR, or of those in these folders, and generate no kernels
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with_all = ["merge", "print", "generator", "selectors"])]
    from: Vec<PathBuf>,
    /// The generator's version [default: the campaign's own, or else the newest]
    #[arg(long, value_name = "N", conflicts_with = "merge", value_parser = clap::value_parser!(u32).range(1..=i64::from(NEWEST_GENERATOR)))]
    generator: Option<u32>,
    /// AMDGPU's instruction selector [default: both, or sdag with generator 1]
    #[arg(long = "selector", value_name = "S", value_delimiter = ',')]
    selectors: Vec<Selector>,
    /// Start no more seeds after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// How many packs of kernels to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The optional checks: waits, abi, hazards, races, memory-order, undefined, all or none
    #[arg(long, value_name = "NAME[,NAME]", default_value = "waits,abi,hazards")]
    check: Checks,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    building: BuildFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Selector {
    /// SelectionDAG
    Sdag,
    /// GlobalISel
    Gisel,
}

fn seeds(text: &str) -> Result<Range<u64>, &'static str> {
    let range =
        text.split_once("..").and_then(|(start, end)| Some(start.trim().parse().ok()?..end.trim().parse().ok()?));
    range.filter(|range| !range.is_empty()).ok_or("it must be a range that holds a seed, as in 0..1000")
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let Some(out) = &args.out else {
        to_stdout(
            wavecheck_fuzz::source(args.generator.unwrap_or(NEWEST_GENERATOR), args.print.unwrap_or_default())
                .as_bytes(),
        );
        return Ok(ExitCode::SUCCESS);
    };
    let outcome = match &args.seeds {
        Some(seeds) => campaign(args, seeds.clone(), out),
        None => wavecheck_fuzz::merge(&args.merge, out).map(|record| (record, Stop::Finished)),
    };
    let (record, stop) = outcome?;
    if record.seeds.count() == 0 {
        return Err(Usage::NoSeedFinished.into());
    }
    let verdict = match record {
        Record { failed: 1.., .. } => Verdict::Finding,
        Record { passed: 0, .. } => Verdict::Unsupported,
        _ => Verdict::Pass,
    };
    let text = if args.format.json { json(&record, verdict, stop, out) } else { summary(&record, stop, out) };
    to_stdout(text.as_bytes());
    Ok(ExitCode::from(verdict as u8))
}

/// The tests that `--from` names, less those that have no function or no build.
fn tests(args: &Args) -> Result<Vec<Test>, Error> {
    let (llvms, mut tests) = (args.building.toolchains()?, Vec::new());
    for path in files_under(&args.from, &[".ll"])? {
        let source = Source::open(&path)?;
        match module_and_recipes(&source, &args.building, &llvms) {
            Ok(Some((module, recipes))) if !recipes.is_empty() && module.functions().any(|it| it.is_defined()) => {
                tests.push(Test { source, module, recipes });
            }
            // A folder of tests has some that are invalid on purpose.
            Err(error) if error.is_internal() || args.from.contains(&path) => return Err(error),
            _ => {}
        }
    }
    if tests.is_empty() { Err(Usage::NothingToChange.into()) } else { Ok(tests) }
}

fn builds(args: &Args, folder: &Path) -> Result<Vec<Build>, Error> {
    let options = args.building.options();
    let options = Options { time_limit: args.building.compile_timeout.unwrap_or(COMPILE_TIME_LIMIT), ..options };
    let mut builds = args.building.builds(&Target::defaults(), &options)?;
    builds.retain(|build| build.target != Target::Reference);
    // For SPIR-V the level changes nothing, since llc runs at -O0.
    builds.dedup_by(|a, b| a.target.is_spirv() && (&a.target, a.llvm.bin()) == (&b.target, b.llvm.bin()));
    if builds.is_empty() {
        return Err(Usage::NothingToFuzz.into());
    }
    let is_first = args.generator.or_else(|| Record::generator_in(folder)) == Some(1);
    let is_chosen = options.llc_args.iter().any(|arg| arg.contains("-global-isel"));
    let selectors = match &args.selectors[..] {
        [] if !is_first && !is_chosen => &[Selector::Sdag, Selector::Gisel],
        named => named,
    };
    Ok(builds.into_iter().flat_map(|build| with_selectors(build, selectors)).collect())
}

fn campaign(args: &Args, seeds: Range<u64>, folder: &Path) -> Result<(Record, Stop), Error> {
    let (builds, tests) =
        if args.from.is_empty() { (builds(args, folder)?, Vec::new()) } else { (Vec::new(), tests(args)?) };
    let (subject, what) = match tests.len() as u64 {
        0 => (
            Subject::Generated { builds: &builds, generator: args.generator },
            count(builds.len() as u64, "build", "s"),
        ),
        number => (Subject::Mutated(&tests), count(number, "test", "s")),
    };
    let settings = Settings { checks: args.check, threads: Some(1), max_steps: Some(MAX_STEPS), ..Settings::default() };
    let threads = args.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from);
    process::survive_interrupt();

    let (start, is_terminal) = (Instant::now(), std::io::stderr().is_terminal());
    let (mut shown, erase) = (start, if is_terminal { "\x1b[F\x1b[K" } else { "" });
    to_stderr(&format!("fuzzing {what} on {}", count(threads as u64, "thread", "s")));
    let show = |Progress { record, done, wanted, new_groups }: Progress| {
        if !is_terminal && new_groups.is_empty() && shown.elapsed() < Duration::from_secs(10) {
            return;
        }
        shown = Instant::now();
        let news: String = new_groups.iter().map(|name| format!("new: {}\n", folder.join(name).display())).collect();
        let rate = done as f64 / start.elapsed().as_secs_f64();
        let groups = count(record.bugs().len() as u64, "group", "s");
        to_stderr(&format!("{erase}{news}{done} of {wanted} seeds, {rate:.1} a second, {groups}"));
    };
    Campaign { seeds, subject, settings: &settings, folder, threads, budget: args.time }.run(show)
}

/// Only AMDGPU has a choice of selectors.
fn with_selectors(build: Build, selectors: &[Selector]) -> Vec<Build> {
    if !matches!(build.target, Target::Amdgpu(_)) || !selectors.contains(&Selector::Gisel) {
        return vec![build];
    }
    let mut global = build.clone();
    global.options.llc_args.push("-global-isel".into());
    selectors.contains(&Selector::Sdag).then_some(build).into_iter().chain([global]).collect()
}

fn summary(record: &Record, stop: Stop, out: &Path) -> String {
    let extent = |tally: &Tally| {
        let builds: Vec<String> = tally.builds.iter().map(|(build, seeds)| format!("{seeds} on {build}")).collect();
        format!("  seeds: {}; the first is {}", builds.join(", "), tally.seeds.first().unwrap_or(&0))
    };
    let mut lines = Vec::new();
    let bugs = record.bugs();
    for Bug { groups, tally } in &bugs {
        let (_, first) = groups[0];
        lines.push(format!("{}: {}", first.kind, first.cause));
        lines.extend((first.message != first.cause).then(|| format!("  {}", first.message)));
        lines.extend(first.culprit.iter().map(|culprit| format!("  culprit: {culprit}")));
        lines.push(extent(tally));
        lines.extend(groups.iter().map(|(name, _)| format!("  {}", out.join(name).display())));
    }
    lines.extend(record.refusals.iter().flat_map(|(why, tally)| [format!("unsupported: {why}"), extent(tally)]));
    lines.extend(record.opcode_counts().map(|(processor, seen, all)| {
        format!("{processor}: the kernels had {seen} of its {all} opcodes ({}%)", 100 * seen / all.max(1))
    }));
    let Record { seeds, passed, failed, unsupported, .. } = record;
    let groups = count(bugs.len() as u64, "group", "s");
    let relatives = match record.relatives() {
        0 => String::new(),
        number => format!(" and {number} relatives"),
    };
    lines.push(format!(
        "seeds {seeds}{relatives}: {passed} verdicts passed, {failed} failed in {groups}, {unsupported} unsupported"
    ));
    lines.extend((stop != Stop::Finished).then(|| "stopped early; the same command resumes".into()));
    lines.join("\n") + "\n"
}

fn json(record: &Record, verdict: Verdict, stop: Stop, out: &Path) -> String {
    let finding = |Bug { groups, tally }: Bug| {
        let folders = Vec::from_iter(groups.iter().map(|(name, _)| out.join(name).to_string_lossy().into_owned()));
        let (_, first) = groups[0];
        serde_json::json!({
            "kind": first.kind, "message": first.message, "cause": first.cause, "culprit": first.culprit,
            "folder": folders[0], "other_folders": folders[1..],
            "builds": tally.builds, "seeds": tally.seeds,
        })
    };
    let opcodes =
        record.opcode_counts().map(|(name, seen, all)| (name.into(), serde_json::json!({ "seen": seen, "all": all })));
    let object = serde_json::json!({
        "opcodes": serde_json::Map::from_iter(opcodes),
        "schema": 1, "verdict": verdict, "findings": record.bugs().into_iter().map(finding).collect::<Vec<_>>(),
        "seeds": record.seeds, "relatives": record.relatives(), "finished": stop == Stop::Finished, "refusals": record.refusals,
        "verdicts": { "passed": record.passed, "failed": record.failed, "unsupported": record.unsupported },
    });
    format!("{object}\n")
}
