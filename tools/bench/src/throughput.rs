//! Launches timed alone, after compiling and filling the buffers.

use anyhow::Result;
use wavecheck_session::{Checks, Settings};

use crate::engines::{Bench, Engine, Peer, TARGETS, Workload};
use crate::figures::{Samples, heading, row};

/// Oclgrind gets this many times fewer work-items than PoCL, and so does wavecheck beside it.
const SHRINKAGE: u32 = 128;

fn settings(threads: usize, checks: Checks) -> Settings {
    Settings { threads: Some(threads), checks, ..Settings::default() }
}

/// Prints a row for each kernel with a column for each target, and their geometric means.
fn table(
    workloads: &[Workload],
    targets: &[&str],
    title: &str,
    cells: impl Fn(&Workload) -> Result<Vec<Samples>>,
) -> Result<()> {
    heading(title, &[&["kernel"], targets].concat());
    let shown = |workload: &Workload| cells(workload).inspect(|cells| row(workload.name, cells));
    let rows: Vec<Vec<Samples>> = workloads.iter().map(shown).collect::<Result<_>>()?;
    let mean = |column: usize| Samples::mean(&Vec::from_iter(rows.iter().map(|cells| &cells[column])));
    row("geometric mean", &Vec::from_iter((0..targets.len()).map(mean)));
    Ok(())
}

fn beside(bench: &Bench, targets: &[&str], title: &str, peer: Peer, checks: Checks) -> Result<()> {
    let (workloads, shrinkage) = match peer {
        Peer::Pocl => (bench.workloads.clone(), 1),
        Peer::Oclgrind | Peer::OclgrindWithRaces => (bench.workloads.clone(), SHRINKAGE),
        Peer::Lavapipe => (bench.workloads.iter().filter_map(Workload::as_shader).collect(), 1),
    };
    if workloads.is_empty() {
        return Ok(());
    }
    table(&workloads, targets, title, |workload| {
        let workload = Workload { items: workload.items / shrinkage, ..workload.clone() };
        let settings = settings(1, checks);
        let ours = Vec::from_iter(targets.iter().map(|target| Engine::Ours(target, &settings)));
        let seconds = bench.race(&workload, &[&[Engine::Theirs(peer)], &ours[..]].concat(), bench.rounds)?;
        Ok(seconds[1..].iter().map(|ours| seconds[0].over(ours)).collect())
    })
}

pub fn beside_pocl(bench: &Bench) -> Result<()> {
    beside(bench, &TARGETS, "Throughput on one thread, as a multiple of PoCL's", Peer::Pocl, Checks::default())
}

pub fn beside_oclgrind(bench: &Bench) -> Result<()> {
    beside(bench, &TARGETS, "Throughput on one thread, as a multiple of Oclgrind's", Peer::Oclgrind, Checks::NONE)
}

pub fn reference(bench: &Bench) -> Result<()> {
    beside(
        bench,
        &["reference"],
        "The reference's throughput, as a multiple of Oclgrind's",
        Peer::Oclgrind,
        Checks::NONE,
    )
}

pub fn beside_lavapipe(bench: &Bench) -> Result<()> {
    beside(
        bench,
        &["vulkan"],
        "Throughput on one thread, as a multiple of lavapipe's",
        Peer::Lavapipe,
        Checks::default(),
    )
}

pub fn races(bench: &Bench) -> Result<()> {
    let title = "Throughput with --check races, as a multiple of Oclgrind's with --data-races";
    beside(bench, &TARGETS, title, Peer::OclgrindWithRaces, Checks { races: true, ..Checks::NONE })
}

/// How many times faster a workload is with some settings than with others, on each target. The ratios are near 1,
/// so it takes more rounds to tell them from noise.
fn gain(bench: &Bench, workload: &Workload, with: &Settings, without: &Settings) -> Result<Vec<Samples>> {
    let on = |target| {
        let seconds =
            bench.race(workload, &[Engine::Ours(target, with), Engine::Ours(target, without)], 3 * bench.rounds)?;
        Ok(seconds[1].over(&seconds[0]))
    };
    TARGETS.into_iter().map(on).collect()
}

pub fn threads(bench: &Bench) -> Result<()> {
    heading("Throughput on two threads, as a multiple of that on one", &[&["kernel"], &TARGETS[..]].concat());
    let workload = Workload::named("integer", 1 << 19);
    row(workload.name, &gain(bench, &workload, &settings(2, Checks::NONE), &settings(1, Checks::NONE))?);
    Ok(())
}

pub fn checks(bench: &Bench) -> Result<()> {
    table(&bench.workloads, &TARGETS, "Time with the default checks, as a multiple of that with none", |workload| {
        gain(bench, workload, &settings(1, Checks::NONE), &settings(1, Checks::default()))
    })
}

pub fn costs(bench: &Bench) -> Result<()> {
    let none = Checks::NONE;
    for (checks, targets) in [
        (Checks { races: true, ..none }, &TARGETS[..]),
        (Checks { memory_order: true, ..none }, &TARGETS[..2]),
        (Checks { hazards: true, ..none }, &TARGETS[..2]),
    ] {
        let title = format!("Time with --check {}, as a multiple of that with none", checks.names().concat());
        let (with, without) = (settings(1, checks), settings(1, none));
        table(&bench.workloads, targets, &title, |workload| {
            let workload = Workload { items: workload.items / 4, ..workload.clone() };
            let on = |target: &&str| {
                let engines = [Engine::Ours(target, &with), Engine::Ours(target, &without)];
                bench.race(&workload, &engines, bench.rounds).map(|seconds| seconds[0].over(&seconds[1]))
            };
            targets.iter().map(on).collect()
        })?;
    }
    Ok(())
}
