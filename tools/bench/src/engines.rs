//! The kernels, and running one on wavecheck or on a peer.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use wavecheck_plan::{Launch, Plan, Syntax};
use wavecheck_session::{Built, Executor, Settings};
use wavecheck_toolchain::{Build, Job, Llvm, Opt, Options, Source};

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
    Lavapipe,
}

/// Something that runs a workload.
#[derive(Clone, Copy)]
pub enum Engine<'a> {
    Ours(&'a str, &'a Settings),
    Theirs(Peer),
}

/// A workload that an engine has compiled, and launched once.
trait Warm {
    /// Launches it again, and gives the seconds that took.
    fn launch(&mut self) -> Result<f64>;

    /// What `out` holds.
    fn result(self: Box<Self>) -> Result<Vec<u8>>;
}

struct Local<'a>(Box<dyn Executor + 'a>, std::vec::IntoIter<&'a Launch>);

impl Warm for Local<'_> {
    fn launch(&mut self) -> Result<f64> {
        let (launch, start) = (self.1.next().context("the plan has a launch for each round")?, Instant::now());
        let outcome = self.0.launch(launch)?;
        ensure!(!outcome.stopped && outcome.findings.is_empty(), "{outcome:?}");
        Ok(start.elapsed().as_secs_f64())
    }

    fn result(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.0.buffer(1).into())
    }
}

struct Remote {
    child: Child,
    times: Lines<BufReader<ChildStdout>>,
    out: PathBuf,
}

impl Remote {
    fn start(mut command: Command, out: PathBuf) -> Result<Remote> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run the peer")?;
        let times = BufReader::new(child.stdout.take().context("its output is a pipe")?).lines();
        let mut remote = Remote { child, times, out };
        remote.next_time().map(|_| remote)
    }

    fn next_time(&mut self) -> Result<f64> {
        Ok(self.times.next().context("the peer has failed")??.parse()?)
    }
}

impl Warm for Remote {
    fn launch(&mut self) -> Result<f64> {
        writeln!(self.child.stdin.as_ref().context("its input is a pipe")?)?;
        self.next_time()
    }

    fn result(mut self: Box<Self>) -> Result<Vec<u8>> {
        ensure!(self.child.wait()?.success(), "the peer has failed");
        Ok(std::fs::read(self.out)?)
    }
}

fn own_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

impl Workload {
    pub fn named(name: &'static str, items: u32) -> Workload {
        Workload { name, source: own_file(&format!("kernels/{name}.cl")), items }
    }

    /// The same work as a compute shader, if it has been written as one.
    pub fn as_shader(&self) -> Option<Workload> {
        let source = own_file(&format!("shaders/{}.comp", self.name));
        source.exists().then(|| Workload { source, ..self.clone() })
    }

    pub fn plan_text(&self, launches: usize) -> String {
        let (items, groups) = (self.items, self.items / GROUP_SIZE);
        let is_shader = self.source.extension().is_some_and(|suffix| suffix == "comp");
        let kernel = if is_shader { "main" } else { "k" };
        let launch = format!("LAUNCH: {kernel}<<<{groups}, {GROUP_SIZE}>>>(in, out, {items})\n");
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
        for (source, library, program) in
            [("opencl_peer.c", "-lOpenCL", "peer"), ("vulkan_peer.c", "-lvulkan", "vulkan")]
        {
            output(Command::new("cc").arg(own_file(source)).args(["-O2", library, "-o"]).arg(bench.path(program)))?;
        }
        Ok(bench)
    }

    /// A file in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The seconds of each engine's launches, if all get the same result. They take turns, so that a machine whose
    /// speed drifts slows them alike.
    pub fn race(&self, workload: &Workload, engines: &[Engine], rounds: usize) -> Result<Vec<Samples>> {
        let (plan, source) = (workload.plan(rounds + 1)?, Source::open(&workload.source)?);
        let mut variants = Vec::new();
        for engine in engines {
            if let &Engine::Ours(target, settings) = engine {
                variants.push(Built::compile(&source, &build(target)?)?.load(target.into(), settings)?);
            }
        }
        let (mut variants, mut runners) = (variants.iter(), Vec::<Box<dyn Warm>>::new());
        for engine in engines {
            runners.push(match *engine {
                Engine::Ours(_, settings) => {
                    let variant = variants.next().context("each of ours has a variant")?;
                    let mut local =
                        Local(variant.executable.start(&plan, settings)?, Vec::from_iter(plan.launches()).into_iter());
                    Box::new(local.launch().map(|_| local)?)
                }
                Engine::Theirs(peer) => Box::new(Remote::start(self.peer_command(workload, peer)?, self.path("out"))?),
            });
        }
        let seconds = Samples::in_turns(rounds, runners.len(), |nth| runners[nth].launch())?;
        let results: Vec<Vec<u8>> = runners.into_iter().map(Warm::result).collect::<Result<_>>()?;
        ensure!(results.iter().all(|result| *result == results[0]), "the results of {} differ", workload.name);
        Ok(seconds)
    }

    /// The command that runs a workload on one thread of a peer.
    pub fn peer_command(&self, workload: &Workload, peer: Peer) -> Result<Command> {
        std::fs::write(self.path("in"), workload.plan(1)?.buffers[0].initial_bytes())?;
        let mut code = workload.source.clone();
        let mut command = Command::new(match peer {
            Peer::Pocl => self.path("peer"),
            Peer::Oclgrind | Peer::OclgrindWithRaces => "oclgrind".into(),
            Peer::Lavapipe => self.path("vulkan"),
        });
        match peer {
            Peer::Pocl => command.env("POCL_MAX_PTHREAD_COUNT", "1").env("POCL_CACHE_DIR", self.path("cache")),
            Peer::Oclgrind => command.args(["--num-threads", "1"]).arg(self.path("peer")),
            Peer::OclgrindWithRaces => command.args(["--num-threads", "1", "--data-races"]).arg(self.path("peer")),
            Peer::Lavapipe => {
                code = self.path("shader.spv");
                std::fs::write(&code, Job::new(&build("vulkan")?)?.compile(&Source::open(&workload.source)?)?.bytes)?;
                command.env("LP_NUM_THREADS", "1")
            }
        };
        command.args([&code, &self.path("in"), &self.path("out")]);
        command.args([workload.items, GROUP_SIZE].map(|number| number.to_string()));
        Ok(command)
    }
}
