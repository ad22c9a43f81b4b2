//! `wavecheck triage`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use wavecheck_session::{Error, Report};
use wavecheck_toolchain::{Options, Source};
use wavecheck_triage::{Request, Triaged, triage};

use crate::flags::{BuildFlags, PlanFlags, RunFlags, default_targets, seconds};
use crate::output::{Format, to_stderr, to_stdout};
use crate::{render, unplanned};

#[derive(clap::Args)]
#[command(after_help = "Unless a target, a level or a flag for the tools is given, the flags of the source's first \
                  `RUN: wavecheck cross %s` or `compile` line are the defaults.")]
pub struct Args {
    /// A .hip, .cl, .ll or .bc file, or a folder that `wavecheck fuzz` made
    source: PathBuf,
    /// The folder for report.md, reduced.ll and repro.sh
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Stop reducing after this long, and keep the smallest reproducer so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "1800")]
    reduce_timeout: Duration,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    how: How,
}

#[derive(Clone, Parser)]
#[command(no_binary_name = true)]
struct How {
    #[command(flatten)]
    building: BuildFlags,
    #[command(flatten)]
    running: RunFlags,
}

pub fn run(args: &Args) -> Result<std::process::ExitCode, Error> {
    let (mut report, triaged) = investigate(args)?;
    if let Some(serde_json::Value::Object(members)) = triaged.as_ref().map(|triaged| serde_json::json!(triaged)) {
        report.extra.extend(members);
    }
    let status = args.format.conclude(Ok(report));
    triaged.iter().filter(|_| !args.format.json).for_each(|triaged| to_stdout(summary(triaged).as_bytes()));
    Ok(status)
}

fn investigate(args: &Args) -> Result<(Report, Option<Triaged>), Error> {
    let source = Source::open(&if args.source.is_dir() { args.source.join("kernel.ll") } else { args.source.clone() })?;
    let (plan, statements) = args.plan.with_calls(&source)?;
    let started = Instant::now();
    let progress = |text: &str| to_stderr(&format!("[{:5.1} s] {text}", started.elapsed().as_secs_f64()));
    let How { building, running } = args.how.clone();
    let (building, running) = match how_it_is_tested(&source).filter(|_| !building.describes_code()) {
        Some(written) => (building.with_code_of(written.building), running.or(written.running)),
        None => (building, running),
    };
    let options = Options { line_tables: true, ..building.options() };
    let request = Request {
        source: &source,
        plan: plan.as_ref(),
        builds: &building.builds(&default_targets(&source), &options)?,
        settings: &running.for_compiled_code().settings()?,
        out: &args.out,
        reduce_limit: args.reduce_timeout,
        progress: &progress,
        describe: render::finding,
    };
    match plan {
        Some(_) => triage(&request),
        None => unplanned::triage(&request, &building, &statements, args.format.json),
    }
}

/// The flags of the first RUN line that gives `%s` to `wavecheck cross` or `compile`, and needs no other substitution.
fn how_it_is_tested(source: &Source) -> Option<How> {
    wavecheck_suite::pipelines_as_written(&source.text).into_iter().flatten().find_map(|command| {
        let mut words = command.words;
        words.remove(words.iter().position(|word| word == "%s")?);
        if let Some(at) = words.iter().position(|word| word == "-o") {
            words.drain(at..words.len().min(at + 2));
        }
        let [program, command, flags @ ..] = &words[..] else { return None };
        let is_ours = program == "wavecheck" && (command == "cross" || command == "compile");
        let is_plain = flags.iter().all(|flag| !flag.contains('%'));
        How::try_parse_from(flags).ok().filter(|_| is_ours && is_plain)
    })
}

fn summary(Triaged { bad, good, culprit, origin, instructions, caveats, files }: &Triaged) -> String {
    let mut lines = vec![String::new(), format!("bad:     {bad}")];
    lines.extend(good.first().map(|first| match good.len() - 1 {
        0 => format!("good:    {first}"),
        more => format!("good:    {first}, and {more} more"),
    }));
    lines.extend(culprit.iter().map(|culprit| {
        let doubt = if culprit.proven { "" } else { " (not proven; the report says why)" };
        let step = culprit.step.iter().map(|step| format!(", at {step}")).collect::<String>();
        format!("culprit: {}, in the {}{step}{doubt}", culprit.pass, culprit.stage)
    }));
    lines.extend(origin.iter().map(|instruction| format!("origin:  {instruction}")));
    lines.extend(instructions.map(|[before, after]| match after < before {
        true => format!("reduced: from {before} instructions to {after}"),
        false => format!("reduced: no further than its {before} instructions"),
    }));
    lines.extend(caveats.iter().map(|caveat| format!("note:    {caveat}")));
    lines
        .extend(files.iter().filter(|file| file.ends_with("report.md")).map(|it| format!("report:  {}", it.display())));
    lines.join("\n") + "\n"
}
