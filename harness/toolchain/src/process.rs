//! Child processes that outlive neither their time limit nor wavecheck.
//!
//! Each child leads a process group, so that its own children end with it. That takes it out of the terminal's
//! reach, so Ctrl-C is passed on from here. What is left when wavecheck dies falls to the janitor.

use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::janitor::{self, Chore};

/// How long a group has between SIGTERM and SIGKILL. A nested wavecheck uses it to end its own children.
const GRACE: Duration = Duration::from_millis(500);

/// The leader of each running group, with the flag of the deadline that started it.
static GROUPS: Mutex<Vec<(Pid, Arc<AtomicBool>)>> = Mutex::new(Vec::new());

/// Shared by those who are starting a child, so that a signal waits until each is in [`GROUPS`].
static STARTING: RwLock<()> = RwLock::new(());

fn groups() -> MutexGuard<'static, Vec<(Pid, Arc<AtomicBool>)>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A time limit shared by any number of children.
pub struct Deadline {
    passed: Arc<AtomicBool>,
    /// Dropping this ends the thread that keeps the time.
    _alive: Sender<()>,
}

impl Deadline {
    pub fn after(limit: Duration) -> Deadline {
        let (alive, dropped) = mpsc::channel();
        let passed = Arc::new(AtomicBool::new(false));
        let flag = passed.clone();
        std::thread::spawn(move || {
            let steps = [(limit, Signal::TERM)].into_iter().chain(std::iter::repeat((GRACE, Signal::KILL)));
            for (wait, signal) in steps {
                if dropped.recv_timeout(wait) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
                flag.store(true, Ordering::SeqCst);
                for (leader, _) in groups().iter().filter(|(_, owner)| Arc::ptr_eq(owner, &flag)) {
                    let _ = kill_process_group(*leader, signal);
                }
            }
        });
        Deadline { passed, _alive: alive }
    }

    pub fn has_passed(&self) -> bool {
        self.passed.load(Ordering::SeqCst)
    }

    /// Starts a child, which must be given to [`Deadline::wait`].
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        if OWNS_SIGNALS.load(Ordering::SeqCst) {
            FORWARDING.call_once(forward_signals);
        }
        let _starting = STARTING.read();
        if is_interrupted() {
            return Err(io::Error::other("interrupted"));
        }
        let child = command.process_group(0).spawn()?;
        janitor::lock().add(Chore::Kill(child.id()));
        groups().push((Pid::from_child(&child), self.passed.clone()));
        Ok(child)
    }

    /// Waits for a child, and ends whatever it left running.
    pub fn wait(&self, mut child: Child) -> io::Result<ExitStatus> {
        // The leader is reaped last, since until then no other process can be given its id.
        let leader = Pid::from_child(&child);
        retry_on_intr(|| waitid(WaitId::Pid(leader), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT))?;
        let _ = kill_process_group(leader, Signal::KILL);
        groups().retain(|(other, _)| *other != leader);
        janitor::lock().cancel(Chore::Kill(child.id()));
        child.wait()
    }

    /// Runs a command with no input, and collects what it prints.
    pub fn output(&self, command: &mut Command) -> io::Result<Output> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let status = self.wait(self.spawn(command)?)?;
        let contents = |mut file: std::fs::File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
    }
}

static FORWARDING: Once = Once::new();
static OWNS_SIGNALS: AtomicBool = AtomicBool::new(false);
static SURVIVES_INTERRUPT: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Has children and scratch folders cleaned up before a signal ends the process, and not just after. Only a program
/// may ask for that: a library leaves the signals to its host.
pub fn own_signals() {
    OWNS_SIGNALS.store(true, Ordering::SeqCst);
}

/// Lets the caller wind up after Ctrl-C: the first signal only ends the children and stops new ones from starting.
pub fn survive_interrupt() {
    SURVIVES_INTERRUPT.store(true, Ordering::SeqCst);
    FORWARDING.call_once(forward_signals);
}

/// Once this holds, what a child did proves nothing, since it may have been killed.
pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::SeqCst)
}

fn forward_signals() {
    // With a handler, a write past `ulimit -f` fails and can be reported. The tools that we start do not inherit it.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
    let ignored = ignored_signals();
    let wanted = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
    let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) else { return };
    std::thread::spawn(move || {
        for signal in signals.forever() {
            let (_none_starting, groups) = (STARTING.write(), groups());
            let is_repeated = INTERRUPTED.swap(true, Ordering::SeqCst);
            for (leader, _) in groups.iter() {
                let _ = kill_process_group(*leader, Signal::TERM);
            }
            if is_repeated || !SURVIVES_INTERRUPT.load(Ordering::SeqCst) {
                // The lock stays held, so that no other thread makes a new folder before the end.
                let mut janitor = janitor::lock();
                janitor.finish();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
}

/// A bit for each signal that our parent has us ignore, as `nohup` does. A handler would undo that.
fn ignored_signals() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

static THIS_PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Names the `wavecheck` command, which under Python is not the running executable.
pub fn set_this_program(path: PathBuf) {
    let _ = THIS_PROGRAM.set(path);
}

pub fn this_program() -> PathBuf {
    THIS_PROGRAM.get().cloned().unwrap_or_else(|| "wavecheck".into())
}

/// A word as a shell must be given it.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=+,./:@%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A command as a line of shell.
pub fn shell_line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| quote(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
}

/// Applies `work` to each item, on as many threads as there are processors, and keeps the order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let span = tracing::Span::current();
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        let worker =
            || span.in_scope(|| std::iter::from_fn(next).map(|(index, item)| (index, work(item))).collect::<Vec<_>>());
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
