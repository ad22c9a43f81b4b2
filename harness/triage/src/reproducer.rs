//! `reduced.ll` and `repro.sh`, and what someone with LLVM alone needs.

use std::path::Path;
use std::process::Command;

use wavecheck_plan::{Expect, Fill, Launch, Place, Plan, Step};
use wavecheck_session::{Checks, Kind, Settings};
use wavecheck_toolchain::process::{quote, shell_line, this_program};
use wavecheck_toolchain::{Build, Error, Job, Options, Source};

use crate::lab::{self, IR_NAME};
use crate::subject::{Subject, without_names};

/// A buffer of up to so many elements is written out, so that the reader sees its values.
const LISTED_ELEMENTS: usize = 16;
pub const LLVM_INPUT: &str = "input.ll";
pub const REGRESSION_TEST: &str = "regression.ll";

/// A file's name and contents.
pub type File = (String, Vec<u8>);

/// The flags of `wavecheck cross` that repeat a build and a run, all but the toolchain.
fn flags(build: &Build, settings: &Settings, kind: Kind) -> Vec<String> {
    let mut flags = vec!["--target".into(), build.target.to_string(), "--opt".into(), build.opt.to_string()];
    let Options { clang_args, llc_args, passes, time_limit, .. } = &build.options;
    flags.extend(clang_args.iter().map(|arg| format!("--clang-arg={arg}")));
    flags.extend(passes.iter().map(|passes| format!("--passes={passes}")));
    flags.extend(llc_args.iter().map(|arg| format!("--llc-arg={arg}")));
    if *time_limit != Options::DEFAULT_TIME_LIMIT {
        flags.push(format!("--compile-timeout={}", time_limit.as_secs_f64()));
    }
    if kind == Kind::CompilerCrash {
        return flags;
    }
    let checks = Some(settings.checks.names().join(",")).filter(|names| !names.is_empty()).unwrap_or("none".into());
    let is_timeout = kind == Kind::Timeout;
    let optional = [
        ("check", (settings.checks != Checks::default()).then_some(checks)),
        ("seed", (settings.seed != 0).then(|| settings.seed.to_string())),
        ("subgroup-size", settings.subgroup_size.filter(|_| build.target.is_spirv()).map(|size| size.to_string())),
        ("stack-size", settings.stack_size.map(|bytes| bytes.to_string())),
        ("max-steps", settings.max_steps.filter(|_| is_timeout).map(|steps| steps.to_string())),
        ("timeout", settings.timeout.filter(|_| is_timeout).map(|time| time.as_secs_f64().to_string())),
    ];
    flags.extend(optional.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?))));
    flags.extend(settings.specialisations.iter().map(|(id, value)| format!("--spec-constant={id}={value}")));
    flags
}

fn line(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// The plan as text, and the files that it reads.
fn portable(plan: &Plan) -> (String, Vec<File>) {
    let (mut plan, mut files) = (plan.clone(), Vec::new());
    for buffer in &mut plan.buffers {
        if buffer.count <= LISTED_ELEMENTS && !matches!(buffer.fill, Fill::Unset | Fill::Value(_)) {
            let bytes = buffer.initial_bytes();
            buffer.fill = Fill::List((0..buffer.count).map(|index| buffer.ty.load(&bytes, index)).collect());
        } else if let Fill::File { path, bytes } = &mut buffer.fill {
            files.push((format!("{}.bin", buffer.name), bytes.to_vec()));
            *path = format!("{}.bin", buffer.name).into();
        }
    }
    (plan.to_string(), files)
}

/// `setup` goes to the folder that the paths in `arguments` are relative to.
fn script(setup: &str, subcommand: &str, arguments: &str, build: &Build) -> File {
    let text = format!(
        "#!/bin/sh\n# Exits with 1 while the bug is there, and with 0 once it is fixed. LLVM names another toolchain.\n\
         [ -n \"$LLVM\" ] || LLVM={}\n\
         [ -n \"$WAVECHECK\" ] || WAVECHECK=$(command -v wavecheck) || WAVECHECK={}\n\
         case $LLVM in /*) ;; *[!0-9]*) LLVM=$PWD/$LLVM ;; esac\n\
         case $WAVECHECK in /*) ;; */*) WAVECHECK=$PWD/$WAVECHECK ;; esac\n\
         unset CDPATH\n{setup} || exit 2\n\
         exec \"$WAVECHECK\" {subcommand} {arguments} --llvm \"$LLVM\" \"$@\"\n",
        quote(&build.llvm.to_string()),
        quote(&this_program().to_string_lossy()),
    );
    ("repro.sh".into(), text.into())
}

/// A crash needs no plan, and so no run.
fn subcommand(kind: Kind) -> &'static str {
    if kind == Kind::CompilerCrash { "compile -o /dev/null" } else { "cross" }
}

/// A test for the corpus, a script that runs it, and the files that its plan reads.
pub fn of_ir(subject: &Subject, plan: &Plan, settings: &Settings, kind: Kind) -> Vec<File> {
    let ((plan, mut files), flags) = (portable(plan), line(&flags(&subject.build, settings, kind)));
    let plan: String = plan.lines().map(|line| format!("; {line}\n")).collect();
    let run = format!("; RUN: wavecheck {} %s {}\n", subcommand(kind), flags.replace('%', "%%"));
    let gap = if plan.is_empty() { "" } else { ";\n" };
    files.push((IR_NAME.into(), format!("{run}{gap}{plan}\n{}", subject.ir).into()));
    files.push(script(r#"cd "$(dirname "$0")""#, subcommand(kind), &format!("{IR_NAME} {flags}"), &subject.build));
    files
}

/// A script that runs the source where it lies, for when there is no IR to show.
pub fn of_source(source: &Source, build: &Build, plan: &Plan, settings: &Settings, kind: Kind) -> Vec<File> {
    let ((plan, mut files), flags) = (portable(plan), line(&flags(build, settings, kind)));
    let mut arguments = format!("{} {flags}", quote(&source.path.to_string_lossy()));
    if !plan.is_empty() {
        files.push(("repro.plan".into(), plan.into()));
        arguments += r#" --plan "$here/repro.plan""#;
    }
    let start = std::env::current_dir().unwrap_or_default();
    let setup = format!(r#"here=$(cd "$(dirname "$0")" && pwd) && cd {}"#, quote(&start.to_string_lossy()));
    files.push(script(&setup, subcommand(kind), &arguments, build));
    files
}

/// The IR as the tools get it, and what they make of it.
pub struct Native {
    pub input: String,
    pub command: String,
    /// The part of the command that is at fault, with no input.
    pub guilty_tool: String,
    /// A crash leaves none.
    pub assembly: Option<String>,
    /// What the tool printed as it crashed.
    pub stack_dump: Option<String>,
}

impl Native {
    pub fn new(ir: &str, build: &Build) -> Option<Native> {
        const ASSEMBLY: [&str; 1] = ["-filetype=asm"];
        let job = Job::new(build).ok()?;
        let input = job.source_to_ir(&lab::ir_source(ir), &[]).ok()?;
        let shown = |command: &Command| {
            let program = Path::new(command.get_program());
            Some(shell_line(command).replacen(&quote(program.to_str()?), program.file_name()?.to_str()?, 1))
        };
        let (opt, optimised): (Option<String>, _) = match &build.options.passes {
            Some(passes) => (Some(shown(&job.opt_command(passes).ok()?)?), job.middle_end(&input.path, passes, &[])),
            None => (None, Ok(input.clone())),
        };
        let run = |mut llc: Command| job.step(llc.arg(&optimised.clone()?.path), "s")?.text();
        let full = || job.llc_command(&ASSEMBLY).ok();
        let (assembly, stack_dump) = match run(full()?) {
            Err(Error::Crash(crash)) => (None, Some(crash.stderr)),
            outcome => (outcome.ok(), None),
        };
        let brief = || with_extensions_of(&full()?, assembly.as_deref()?);
        let llc = shown(&brief().filter(|_| brief().and_then(|llc| run(llc).ok()) == assembly).or_else(full)?)?;
        let command = match &opt {
            Some(opt) => format!("{opt} {LLVM_INPUT} | {llc}"),
            None => format!("{llc} < {LLVM_INPUT}"),
        };
        Some(Native {
            input: without_names(&input.text().ok()?),
            command,
            guilty_tool: opt.unwrap_or(llc),
            assembly,
            stack_dump,
        })
    }
}

/// The command with only those SPIR-V extensions that its output declares, if it names any.
fn with_extensions_of(llc: &Command, assembly: &str) -> Option<Command> {
    const FLAG: &str = "--spirv-ext=";
    let args: Vec<&str> = llc.get_args().map(|arg| arg.to_str()).collect::<Option<_>>()?;
    let offered = args.iter().find_map(|arg| arg.strip_prefix(FLAG))?.split(',');
    let used: Vec<&str> = offered.filter(|name| assembly.contains(name.trim_start_matches('+'))).collect();
    let mut brief = Command::new(llc.get_program());
    brief.args(args.iter().filter(|arg| !arg.starts_with(FLAG)));
    brief.args((!used.is_empty()).then(|| format!("{FLAG}{}", used.join(","))));
    Some(brief)
}

/// The plan with each statement's place in the `reduced.ll` that holds it.
pub fn placed(mut plan: Plan, files: &[File]) -> Plan {
    let text = files.iter().find(|(name, _)| name == IR_NAME).map(|(_, text)| String::from_utf8_lossy(text));
    let is_step = |line: &str| ["; LAUNCH:", "; EXPECT:", "; PRINT:"].iter().any(|start| line.starts_with(start));
    let lines = text.iter().flat_map(|text| text.lines().zip(1..)).filter(|(line, _)| is_step(line));
    for (step, (_, number)) in plan.steps.iter_mut().zip(lines) {
        if let Step::Launch(Launch { place, .. }) | Step::Expect(Expect { place, .. }) = step {
            *place = Place::new(IR_NAME, number);
        }
    }
    plan
}
