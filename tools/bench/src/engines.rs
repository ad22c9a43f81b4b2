//! The kernels, and running one on wavecheck or on a peer.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use wavecheck_plan::{Plan, Syntax};
use wavecheck_session::{Built, Settings};
use wavecheck_toolchain::{Build, Llvm, Opt, Options, Source};

use crate::figures::Samples;
use crate::process::output;

pub const TARGETS: [&str; 3] = ["gfx906", "gfx1100", "spirv64"];

const GROUP_SIZE: u32 = 256;

/// Each with the work-items that it gets beside PoCL.
const KERNELS: [(&str, u32); 9] = [
    ("integer", 1 << 17),
    ("stream", 1 << 23),
    ("gather", 1 << 20),
    ("divergent", 1 << 18),
    ("matrix", 1 << 17),
    ("reduction", 1 << 21),
    ("atomics", 1 << 20),
    ("double", 1 << 17),
    ("calls", 1 << 17),
];

pub struct Bench {
    pub wavecheck: PathBuf,
    pub rounds: usize,
    pub workloads: Vec<Workload>,
    folder: TempDir,
}

/// A kernel `k(in, out, n)` and its size. `in` has two random words for each work-item, and `out` one zero.
#[derive(Clone)]
pub struct Workload {
    pub name: &'static str,
    pub source: PathBuf,
    pub items: u32,
}

#[derive(Clone, Copy)]
pub enum Peer {
    Pocl,
    Oclgrind,
    OclgrindWithRaces,
}

/// The seconds of each launch but the first, which compiles, and what `out` held after the last.
pub struct Run {
    pub seconds: Samples,
    pub result: Vec<u8>,
}

fn own_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

impl Workload {
    pub fn named(name: &'static str, items: u32) -> Workload {
        Workload { name, source: own_file(&format!("kernels/{name}.cl")), items }
    }

    pub fn plan_text(&self, launches: usize) -> String {
        let (items, groups) = (self.items, self.items / GROUP_SIZE);
        let launch = format!("LAUNCH: k<<<{groups}, {GROUP_SIZE}>>>(in, out, {items})\n");
        format!("BUFFER: in u32[{}] = random(1)\nBUFFER: out u32[{items}] = 0\n{}", 2 * items, launch.repeat(launches))
    }

    pub fn plan(&self, launches: usize) -> Result<Plan> {
        Plan::parse(&self.plan_text(launches), Path::new("plan"), Syntax::Bare)?.context("the plan is empty")
    }
}

pub fn build(target: &str) -> Result<Build> {
    let target = target.parse().map_err(|why: String| anyhow!(why))?;
    Ok(Build { llvm: Llvm::choose(None)?, target, opt: Opt::O2, options: Options::default() })
}

impl Bench {
    pub fn new(wavecheck: PathBuf, rounds: usize, only: &[String]) -> Result<Bench> {
        let chosen =
            KERNELS.into_iter().filter(|(name, _)| only.is_empty() || only.iter().any(|wanted| wanted == name));
        let workloads: Vec<Workload> = chosen.map(|(name, items)| Workload::named(name, items)).collect();
        ensure!(!workloads.is_empty(), "there is no such kernel");
        let bench = Bench { wavecheck, rounds, workloads, folder: TempDir::new()? };
        output(Command::new("cc").arg(own_file("peer.c")).args(["-O2", "-lOpenCL", "-o"]).arg(bench.path("peer")))?;
        Ok(bench)
    }

    /// A file in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn ours(&self, workload: &Workload, target: &str, settings: &Settings) -> Result<Run> {
        let plan = workload.plan(self.rounds + 1)?;
        let variant =
            Built::compile(&Source::open(&workload.source)?, &build(target)?)?.load(target.into(), settings)?;
        let (mut executor, mut seconds) = (variant.executable.start(&plan, settings)?, Vec::new());
        for launch in plan.launches() {
            let start = Instant::now();
            let outcome = executor.launch(launch)?;
            seconds.push(start.elapsed().as_secs_f64());
            ensure!(!outcome.stopped && outcome.findings.is_empty(), "{} on {target}: {outcome:?}", workload.name);
        }
        Ok(Run { seconds: Samples(seconds.split_off(1)), result: executor.buffer(1).into() })
    }

    /// The command that runs a workload on one thread of a peer.
    pub fn peer_command(&self, workload: &Workload, peer: Peer, launches: usize) -> Result<Command> {
        std::fs::write(self.path("in"), workload.plan(1)?.buffers[0].initial_bytes())?;
        let mut command = Command::new(if matches!(peer, Peer::Pocl) { self.path("peer") } else { "oclgrind".into() });
        match peer {
            Peer::Pocl => command.env("POCL_MAX_PTHREAD_COUNT", "1").env("POCL_CACHE_DIR", self.path("cache")),
            Peer::Oclgrind => command.args(["--num-threads", "1"]).arg(self.path("peer")),
            Peer::OclgrindWithRaces => command.args(["--num-threads", "1", "--data-races"]).arg(self.path("peer")),
        };
        command.args([&workload.source, &self.path("in"), &self.path("out")]);
        command.args([workload.items, GROUP_SIZE, launches as u32].map(|number| number.to_string()));
        Ok(command)
    }

    pub fn theirs(&self, workload: &Workload, peer: Peer) -> Result<Run> {
        let printed = output(&mut self.peer_command(workload, peer, self.rounds + 1)?)?;
        let seconds = printed.lines().skip(1).map(str::parse).collect::<Result<_, _>>()?;
        Ok(Run { seconds: Samples(seconds), result: std::fs::read(self.path("out"))? })
    }
}
