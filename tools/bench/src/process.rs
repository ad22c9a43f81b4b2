//! Whole commands, timed from start to end.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::time::{ClockId, clock_gettime};
use wavecheck_session::{Settings, Verdict, cross};
use wavecheck_toolchain::{Build, Job, Source};

use crate::engines::{Bench, Peer, TARGETS, Workload, build};
use crate::figures::{Samples, heading, row};

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The seconds that each command takes once it has run before.
fn seconds(rounds: usize, commands: &mut [Command]) -> Result<Vec<Samples>> {
    commands.iter_mut().try_for_each(|command| output(command).map(drop))?;
    Samples::in_turns(rounds, commands.len(), |nth| {
        let start = Instant::now();
        output(&mut commands[nth]).map(|_| start.elapsed().as_secs_f64())
    })
}

/// The most memory that a command holds, beyond so many bytes.
fn megabytes(bench: &Bench, command: &Command, beyond: u32) -> Result<String> {
    let mut time = Command::new("time");
    output(time.args(["-f", "%M", "-o"]).arg(bench.path("rss")).arg(command.get_program()).args(command.get_args()))?;
    let kibibytes: f64 = std::fs::read_to_string(bench.path("rss"))?.trim().parse()?;
    Ok(format!("{:.0}", (kibibytes * 1024.0 - f64::from(beyond)) / 1e6))
}

/// `wavecheck run` on a binary that is built now, with a plan that ends in `ending`.
fn run_command(bench: &Bench, workload: &Workload, target: &str, ending: &str, checks: &str) -> Result<Command> {
    let folder = tempfile::tempdir_in(bench.path(""))?.keep();
    let (binary, plan) = (folder.join("binary"), folder.join("run.plan"));
    std::fs::write(&binary, Job::new(&build(target)?)?.compile(&Source::open(&workload.source)?)?.bytes)?;
    std::fs::write(&plan, workload.plan_text(1) + ending)?;
    let mut command = Command::new(&bench.wavecheck);
    command.arg("run").arg(binary).arg("--plan").arg(plan).args(["--check", checks]);
    Ok(command)
}

pub fn verdict(bench: &Bench) -> Result<()> {
    let columns = ["target", "times Oclgrind's speed", "times PoCL's speed", "milliseconds", "MB"];
    heading("A verdict on a small binary, as a whole process", &columns);
    let (workload, rounds) = (Workload::named("stream", 256), 4 * bench.rounds);
    let mut commands = vec![bench.peer_command(&workload, Peer::Oclgrind)?, bench.peer_command(&workload, Peer::Pocl)?];
    output(&mut commands[0])?;
    let result = std::fs::read(bench.path("out"))?;
    let words: Vec<u32> = result.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    for target in TARGETS {
        commands.push(run_command(bench, &workload, target, &format!("EXPECT: out == {words:?}"), "none")?);
    }
    let seconds = seconds(rounds, &mut commands)?;
    for ((target, ours), command) in TARGETS.iter().zip(&seconds[2..]).zip(&commands[2..]) {
        let ratios = [seconds[0].over(ours), seconds[1].over(ours), ours.over(&Samples(vec![1e-3; rounds]))];
        row(target, &[ratios.map(|ratio| ratio.to_string()).to_vec(), vec![megabytes(bench, command, 0)?]].concat());
    }
    Ok(())
}

pub fn cross_share(bench: &Bench) -> Result<()> {
    heading("cross on three targets", &["kernel", "our processor time, in percent of the time taken"]);
    let used = || std::time::Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));
    let builds: Vec<Build> = TARGETS.into_iter().map(build).collect::<Result<_>>()?;
    for workload in [Workload::named("stream", 1024), Workload::named("matrix", 1024)] {
        let (source, plan) = (Source::open(&workload.source)?, workload.plan(1)?);
        let share = Samples::of(bench.rounds, || {
            let (start, before) = (Instant::now(), used()?);
            let report = cross(&source, &builds, Some(&plan), &Settings::default());
            ensure!(report.verdict() == Verdict::Pass, "{report:?}");
            Ok(100.0 * (used()? - before).div_duration_f64(start.elapsed()))
        })?;
        row(workload.name, &[share]);
    }
    Ok(())
}

/// A kernel of so many statements, none of which folds away.
fn long_kernel(bench: &Bench, statements: u32) -> Result<Workload> {
    let mut text = "kernel void k(global const uint *in, global uint *out, uint n) {\n".to_owned();
    text += "uint i = get_global_id(0), x = in[i], y = in[n + i];\n";
    text.extend((0..statements).map(|nth| format!("x = (x ^ y >> {}) * {}u; y += x;\n", nth % 31 + 1, 2 * nth + 11)));
    let source = bench.path(&format!("long{statements}.cl"));
    std::fs::write(&source, text + "out[i] = x + y;\n}\n")?;
    Ok(Workload { name: "long", source, items: 256 })
}

pub fn scaling(bench: &Bench) -> Result<()> {
    heading(
        "Ten times the work, as a whole process",
        &["what grows", "target", "times the time", "MB beyond the buffers"],
    );
    let stream = |items| Workload::named("stream", items);
    for (name, checks, sizes) in [
        ("instructions", "none", [long_kernel(bench, 500)?, long_kernel(bench, 5000)?]),
        ("work-items", "none", [stream(1 << 21), stream(10 << 21)]),
        ("work-items, races", "races", [stream(1 << 17), stream(10 << 17)]),
    ] {
        for target in TARGETS {
            let command = |nth: usize| run_command(bench, &sizes[nth], target, "", checks);
            let mut commands = [command(0)?, command(1)?];
            let seconds = seconds(bench.rounds, &mut commands)?;
            let memory = |nth: usize| megabytes(bench, &commands[nth], 12 * sizes[nth].items);
            let growth = seconds[1].over(&seconds[0]).to_string();
            row(name, &[target.into(), growth, format!("{}, then {}", memory(0)?, memory(1)?)]);
        }
    }
    Ok(())
}
