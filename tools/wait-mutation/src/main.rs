//! Deletes each executed wait, one at a time, from the kernels in `kernels.hip`, and runs the `waits` check on what is
//! left. Whether a wait was needed is decided apart from that check, by `replay`, from `llvm-objdump`'s text.

mod replay;
mod subject;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use wavecheck_toolchain::{Build, Llvm, Opt, Options, Source, Target};

use replay::Need;
use subject::Subject;

/// The share of the needed waits that must be reported.
const GOAL: f64 = 0.95;

#[derive(Parser)]
struct Flags {
    #[arg(long, value_delimiter = ',', default_value = "gfx906,gfx942,gfx1100,gfx1201")]
    target: Vec<Target>,
    #[arg(long, default_value = "O2")]
    opt: Opt,
    /// A major version, or the bin directory of a build.
    #[arg(long)]
    llvm: Option<String>,
}

/// How many mutants had each need, and were reported or not.
type Tally = BTreeMap<(Need, bool), usize>;

fn main() -> Result<ExitCode> {
    let Flags { target: targets, opt, llvm } = Flags::parse();
    let source = Source::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels.hip"))?;
    let llvm = Llvm::choose(llvm.as_deref())?;
    let (mut rows, mut holds) = (Vec::new(), true);
    for target in targets {
        let subject = Subject::new(
            &source,
            &Build { llvm: llvm.clone(), target: target.clone(), opt, options: Options::default() },
        )?;
        let mut tally = Tally::new();
        for kernel in 0..subject.kernels.len() {
            mutate(&subject, kernel, &format!("{target} {}", subject.kernels[kernel]), &mut tally)?;
        }
        let count = |need, is_reported| tally.get(&(need, is_reported)).copied().unwrap_or(0);
        let both = |need| count(need, false) + count(need, true);
        let [needed, reported] =
            [both(Need::Register) + both(Need::Barrier), count(Need::Register, true) + count(Need::Barrier, true)];
        let alarms = count(Need::Ordering, true) + count(Need::Nothing, true);
        let share = reported as f64 / needed as f64;
        holds &= share >= GOAL && alarms == 0;
        let (kernels, waits) = (subject.kernels.len(), tally.values().sum::<usize>());
        rows.push(format!(
            "| {target} | {kernels} | {waits} | {needed} | {reported} ({:.1}%) | {} | {} | {alarms} |",
            100.0 * share,
            both(Need::Ordering),
            both(Need::Nothing)
        ));
    }
    println!("\n| target | kernels | waits run | needed | reported | only order memory | redundant | false alarms |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|\n{}", rows.join("\n"));
    Ok(if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Tries each wait of one kernel, and prints those on which the check and the replay differ.
fn mutate(subject: &Subject, kernel: usize, name: &str, tally: &mut Tally) -> Result<()> {
    ensure!(!subject.is_reported(kernel, None)?, "{name} lacks a wait as it stands");
    let paths = subject.paths(kernel)?;
    let hazards = |deleted| {
        paths.iter().flat_map(|path| replay::hazards(path, deleted, !subject.is_gfx9)).collect::<BTreeSet<_>>()
    };
    let (usual, waits) = (hazards(None), paths.iter().flatten().filter(|line| line.is_wait()));
    for (address, wait) in waits.map(|wait| (wait.address, wait)).collect::<BTreeMap<_, _>>() {
        let hazard = hazards(Some(address)).difference(&usual).next().cloned();
        let need = hazard.as_ref().map_or(Need::Nothing, |hazard| hazard.need);
        let is_reported = subject.is_reported(kernel, Some(address))?;
        *tally.entry((need, is_reported)).or_default() += 1;
        match hazard.filter(|_| need < Need::Ordering) {
            Some(hazard) if !is_reported => {
                println!("missed: {name}: {wait}\n  {} meets {}", hazard.user, hazard.issuer)
            }
            None if is_reported => println!("false alarm: {name}: {wait}"),
            _ => {}
        }
    }
    Ok(())
}
