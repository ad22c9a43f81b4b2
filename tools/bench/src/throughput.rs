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
fn table(bench: &Bench, title: &str, cells: impl Fn(&Workload) -> Result<Vec<Samples>>) -> Result<()> {
    heading(title, &[&["kernel"], &TARGETS[..]].concat());
    let shown = |workload: &Workload| cells(workload).inspect(|cells| row(workload.name, cells));
    let rows: Vec<Vec<Samples>> = bench.workloads.iter().map(shown).collect::<Result<_>>()?;
    let mean = |column: usize| Samples::mean(&Vec::from_iter(rows.iter().map(|cells| &cells[column])));
    row("geometric mean", &Vec::from_iter((0..TARGETS.len()).map(mean)));
    Ok(())
}

fn beside(bench: &Bench, title: &str, peer: Peer, checks: Checks, shrinkage: u32) -> Result<()> {
    table(bench, title, |workload| {
        let workload = Workload { items: workload.items / shrinkage, ..workload.clone() };
        let settings = settings(1, checks);
        let ours = TARGETS.map(|target| Engine::Ours(target, &settings));
        let seconds = bench.race(&workload, &[&[Engine::Theirs(peer)], &ours[..]].concat(), bench.rounds)?;
        Ok(seconds[1..].iter().map(|ours| seconds[0].over(ours)).collect())
    })
}

pub fn beside_pocl(bench: &Bench) -> Result<()> {
    beside(bench, "Throughput on one thread, as a multiple of PoCL's", Peer::Pocl, Checks::NONE, 1)
}

pub fn beside_oclgrind(bench: &Bench) -> Result<()> {
    beside(bench, "Throughput on one thread, as a multiple of Oclgrind's", Peer::Oclgrind, Checks::NONE, SHRINKAGE)
}

pub fn races(bench: &Bench) -> Result<()> {
    let title = "Throughput with --check races, as a multiple of Oclgrind's with --data-races";
    beside(bench, title, Peer::OclgrindWithRaces, Checks { races: true, ..Checks::NONE }, SHRINKAGE)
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
    table(bench, "Time with the default checks, as a multiple of that with none", |workload| {
        gain(bench, workload, &settings(1, Checks::NONE), &settings(1, Checks::default()))
    })
}
