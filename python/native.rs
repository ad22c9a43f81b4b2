//! `wavecheck._native`: the Rust library, in the plainest terms that Python can call. `wavecheck/_native.pyi` has its types.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use wavecheck::{Argument, Buffer, Build, Error, ErrorKind, Launch, Options, Plan, Report, Shape};

pyo3::create_exception!(_native, NoVerdict, PyException, "Its arguments are the kind of error and the message.");

fn raised(error: Error) -> PyErr {
    let kind = match error.kind() {
        ErrorKind::BadInput => "bad-input",
        ErrorKind::Unsupported => "unsupported",
        ErrorKind::CompilerCrash => "compiler-crash",
        _ => "internal-error",
    };
    NoVerdict::new_err((kind, error.to_string()))
}

/// A report as JSON and as text, and its count of steps.
type Verdict = (String, String, Option<u64>);

fn verdict(report: Report) -> Verdict {
    (report.to_json(), report.to_string(), report.steps())
}

/// Does `work` on another thread and without the GIL, and has Ctrl-C set `cancel`.
fn interruptibly<T: Send>(
    py: Python,
    cancel: &AtomicBool,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    /// As much as the command's main thread has.
    const STACK_BYTES: usize = 8 << 20;
    let (sender, outcome) = mpsc::channel();
    py.detach(move || {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let worker = thread.spawn_scoped(scope, move || drop(sender.send(work())))?;
            loop {
                match outcome.recv_timeout(Duration::from_millis(20)) {
                    Ok(outcome) => return outcome.map_err(raised),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => {
                        let payload = worker.join().err();
                        let text = payload.as_ref().and_then(|it| it.downcast_ref::<String>().cloned());
                        let message = format!("wavecheck panicked, which is a bug in it: {}", text.unwrap_or_default());
                        return Err(NoVerdict::new_err(("internal-error", message)));
                    }
                }
                if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
                    cancel.store(true, Ordering::Relaxed);
                    let _ = worker.join();
                    cancel.store(false, Ordering::Relaxed);
                    return Err(interrupt);
                }
            }
        })
    })
}

/// `wavecheck.Options`.
#[derive(FromPyObject)]
struct Settings {
    checks: Option<String>,
    target: Option<String>,
    seed: u64,
    max_steps: Option<u64>,
    timeout: Option<f64>,
    stack_size: Option<u32>,
    subgroup_size: Option<u32>,
}

impl Settings {
    fn options(self, cancel: &Arc<AtomicBool>) -> PyResult<Options> {
        let timeout = self.timeout.map(Duration::try_from_secs_f64).transpose();
        let timeout = timeout.map_err(|error| NoVerdict::new_err(("bad-input", format!("timeout: {error}"))))?;
        let mut options = Options::new().seed(self.seed).cancel_on(cancel.clone());
        options = self.checks.as_deref().into_iter().try_fold(options, Options::checks).map_err(raised)?;
        options = self.target.as_deref().into_iter().fold(options, Options::target);
        options = self.max_steps.into_iter().fold(options, Options::max_steps);
        options = self.stack_size.into_iter().fold(options, Options::stack_size);
        options = self.subgroup_size.into_iter().fold(options, Options::subgroup_size);
        Ok(timeout.into_iter().fold(options, Options::timeout))
    }
}

/// `wavecheck.Build`.
#[derive(FromPyObject)]
struct Recipe {
    target: String,
    opt: String,
    llvm: Option<String>,
    clang_args: Vec<String>,
    llc_args: Vec<String>,
    passes: Option<String>,
}

impl Recipe {
    fn build(&self) -> Build {
        let mut build = self.llvm.as_deref().into_iter().fold(Build::new(&self.target).opt(&self.opt), Build::llvm);
        build = self.clang_args.iter().fold(build, |build, flag| build.clang_arg(flag));
        build = self.llc_args.iter().fold(build, |build, flag| build.llc_arg(flag));
        self.passes.as_deref().into_iter().fold(build, Build::passes)
    }
}

#[derive(FromPyObject)]
enum Script {
    Statements(String),
    File(PathBuf),
}

impl Script {
    fn plan(&self) -> Result<Plan, Error> {
        match self {
            Script::Statements(text) => Plan::parse(text),
            Script::File(path) => Plan::open(path),
        }
    }
}

/// `wavecheck._memory.Storage`.
#[derive(FromPyObject)]
struct Storage {
    name: String,
    address: usize,
    size: usize,
    writable: bool,
    element_size: usize,
    pinned: bool,
}

impl Storage {
    /// # Safety
    /// The memory must be there for as long as the buffer is, and be in no other buffer.
    #[allow(unsafe_code)]
    unsafe fn buffer<'a>(&self) -> Buffer<'a> {
        let start = if self.size == 0 { std::ptr::dangling_mut() } else { self.address as *mut u8 };
        let buffer = match self.writable {
            // SAFETY: the caller's promise.
            true => Buffer::new(&self.name, unsafe { std::slice::from_raw_parts_mut(start, self.size) }),
            // SAFETY: the same.
            false => Buffer::read_only(&self.name, unsafe { std::slice::from_raw_parts(start, self.size) }),
        };
        let buffer = buffer.with_element_size(self.element_size);
        if self.pinned { buffer.pinned() } else { buffer }
    }
}

#[derive(FromPyObject)]
enum Value {
    Pointer(String, usize),
    Local { local_bytes: u32 },
    Integer(i128),
    Float(f64),
    Bytes(Vec<u8>),
}

fn shape(sizes: &[u32]) -> PyResult<Shape> {
    match *sizes {
        [x] => Ok(x.into()),
        [x, y] => Ok([x, y].into()),
        [x, y, z] => Ok([x, y, z].into()),
        _ => {
            Err(NoVerdict::new_err(("bad-input", format!("a launch has one to three dimensions, not {}", sizes.len()))))
        }
    }
}

#[pyclass(frozen)]
struct Program {
    program: Mutex<wavecheck::Program>,
    cancel: Arc<AtomicBool>,
    #[pyo3(get)]
    target: String,
    #[pyo3(get)]
    kernels: Vec<KernelFields>,
}

type KernelFields = (String, String, Vec<String>, u32, u32, u32, Option<u32>);

impl Program {
    fn of(settings: Settings, load: impl FnOnce(&Options) -> Result<wavecheck::Program, Error>) -> PyResult<Program> {
        let cancel = Arc::default();
        let program = load(&settings.options(&cancel)?).map_err(raised)?;
        let fields = |it: wavecheck::Kernel| {
            (it.name, it.symbol, it.parameters, it.wave_size, it.shared_bytes, it.private_bytes, it.max_group_size)
        };
        let (target, kernels) = (program.target().into(), program.kernels().into_iter().map(fields).collect());
        Ok(Program { program: program.into(), cancel, target, kernels })
    }

    fn lock(&self) -> MutexGuard<'_, wavecheck::Program> {
        self.program.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Program {
    #[staticmethod]
    fn link(paths: Vec<PathBuf>, settings: Settings) -> PyResult<Program> {
        Program::of(settings, |options| wavecheck::Program::link(&paths, options))
    }

    #[staticmethod]
    fn load(name: &str, binary: &[u8], settings: Settings) -> PyResult<Program> {
        Program::of(settings, |options| wavecheck::Program::load(name, binary, options))
    }

    /// The caller keeps the storages alive until it returns.
    fn launch(
        &self,
        py: Python,
        kernel: &str,
        sizes: (Vec<u32>, Vec<u32>, u32, u32),
        storages: Vec<Storage>,
        values: Vec<Option<Value>>,
    ) -> PyResult<Verdict> {
        let mut spans: Vec<_> = storages.iter().filter(|it| it.size > 0).map(|it| (it.address, it.size)).collect();
        spans.sort_unstable();
        if spans.windows(2).any(|pair| pair[1].0 - pair[0].0 < pair[0].1) {
            return Err(PyValueError::new_err("storages overlap"));
        }
        let (grid, block, shared_bytes, cluster) = sizes;
        let mut launch = Launch::new(kernel, shape(&grid)?, shape(&block)?).shared_bytes(shared_bytes);
        if cluster != 1 {
            launch = launch.cluster(cluster);
        }
        for storage in &storages {
            // SAFETY: `_memory.py` takes each from an array that it holds on to, and they were just seen not to overlap.
            // As on a GPU, it is for the user to keep other threads off them meanwhile.
            #[allow(unsafe_code)]
            let buffer = unsafe { storage.buffer() };
            launch = launch.with(buffer);
        }
        for value in values {
            launch = launch.arg(match value {
                None => Argument::null(),
                Some(Value::Pointer(name, index)) => Argument::pointer(&name, index),
                Some(Value::Local { local_bytes }) => Argument::local(local_bytes),
                Some(Value::Integer(number)) => Argument::integer(number),
                Some(Value::Float(number)) => Argument::float(number),
                Some(Value::Bytes(bytes)) => Argument::bytes(&bytes),
            });
        }
        interruptibly(py, &self.cancel, || self.lock().launch(launch).map(verdict))
    }

    fn run(&self, py: Python, script: Script) -> PyResult<Verdict> {
        interruptibly(py, &self.cancel, || self.lock().run(&script.plan()?).map(verdict))
    }
}

#[pyfunction]
fn validate(settings: Settings) -> PyResult<()> {
    settings.options(&Arc::default()).map(drop)
}

#[pyfunction]
fn compare(py: Python, programs: Vec<Py<Program>>, script: Script) -> PyResult<Verdict> {
    let programs: Vec<&Program> = programs.iter().map(Py::get).collect();
    let cancel = programs.first().map(|first| first.cancel.clone()).unwrap_or_default();
    interruptibly(py, &cancel, || {
        // Each is locked once, and in the same order by every thread.
        let address = |program: &&Program| std::ptr::from_ref(*program);
        let mut distinct = programs.clone();
        distinct.sort_by_key(address);
        distinct.dedup_by_key(|program| address(program));
        let locked: Vec<_> = distinct.iter().map(|program| program.lock()).collect();
        let in_order =
            programs.iter().map(|it| &*locked[distinct.partition_point(|other| address(other) < address(it))]);
        wavecheck::compare(&Vec::from_iter(in_order), &script.plan()?).map(verdict)
    })
}

#[pyfunction]
fn compile(py: Python, source: PathBuf, recipe: Recipe) -> PyResult<Vec<u8>> {
    interruptibly(py, &AtomicBool::default(), || recipe.build().compile(source))
}

#[pyfunction]
fn cross(
    py: Python,
    source: PathBuf,
    recipes: Vec<Recipe>,
    script: Option<Script>,
    settings: Settings,
) -> PyResult<Verdict> {
    let (cancel, builds) = (Arc::default(), Vec::from_iter(recipes.iter().map(Recipe::build)));
    let options = settings.options(&cancel)?;
    interruptibly(py, &cancel, || {
        let plan = script.map(|script| script.plan()).transpose()?;
        wavecheck::cross(source, &builds, plan.as_ref(), &options).map(verdict)
    })
}

#[pyfunction]
fn main(py: Python, program: PathBuf, words: Vec<OsString>) -> u8 {
    let status = py.detach(|| wavecheck::cli::main(program, words));
    // An exit code can only be compared.
    (0..=u8::MAX).find(|&number| ExitCode::from(number) == status).unwrap_or(u8::MAX)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{NoVerdict, Program, compare, compile, cross, main, validate};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
