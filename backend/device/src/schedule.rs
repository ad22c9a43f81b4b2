//! Spreads a launch's work-groups over threads, and gathers what they found as if they had run in order.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Entry, Geometry, Kernel, LiftError, Origin, Refusal};
use wavecheck_jit::Plane;

use crate::garbage::Pools;
use crate::library::{Compiled, Library};
use crate::machine::{Record, Stop, Who};
use crate::memory::View;
use crate::worker::Worker;
use crate::{Actor, BadInput, Error, Options, Outcome, Unsupported};

/// How long a launch runs on one thread before others join it.
const SOLO_TIME: Duration = Duration::from_micros(500);

/// One launch, as all of its threads see it.
pub(crate) struct Job<'a> {
    pub library: &'a Library,
    pub options: &'a Options,
    pub garbage: &'a Pools,
    pub memory: View<'a>,
    pub map: AddressMap,
    pub kernel: &'a Kernel,
    pub entry: Entry,
    pub geometry: Geometry,
    /// For each wave of a group, its live lanes and their local ids.
    pub waves: Vec<(u64, [Plane; 3])>,
    pub started: Instant,
    pub is_threaded: AtomicBool,
    pub steps: AtomicU64,
    pub printed: AtomicUsize,
    /// The lowest group that has ended the launch. Higher ones need not go on.
    pub first_stopped: AtomicU64,
    next_group: AtomicU64,
}

pub(crate) fn run(job: &Job) -> Result<Outcome, Error> {
    let entry = match job.library.function(job.entry) {
        Ok(entry) => entry,
        Err(LiftError::Unsupported(refusal)) => {
            let what = refusal.to_string();
            return Ok(Outcome { unsupported: Some(Unsupported { what, actor: None }), ..Outcome::default() });
        }
        Err(LiftError::Internal(error)) => return Err(error.into()),
        Err(LiftError::Malformed(refusal)) => return Err(BadInput::Binary(refusal).into()),
        Err(LiftError::NotCode(what)) => return Err(BadInput::Binary(Refusal::new(what)).into()),
    };
    let mut worker = Worker::new(job, entry);
    let may_spread = job.may_spread(entry);
    let solo_end = Instant::now() + SOLO_TIME;
    // With one group to each thread there is no warming up alone, since that group may be half of the work.
    let is_solo = || job.options.threads.is_none() && job.groups() > 16 && Instant::now() < solo_end;
    while may_spread && is_solo() && job.run_some(&mut worker, 1) {}
    let left = job.groups().saturating_sub(job.next_group.load(Relaxed));
    let threads = match job.options.threads {
        _ if !may_spread || left < 2 => 1,
        Some(threads) => threads.get(),
        None => std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
    };
    let threads = (threads as u64).min(left).max(1);
    job.is_threaded.store(threads > 1, Relaxed);
    let batch = (left / (threads * 32)).clamp(1, 256);
    let finish = |mut worker: Worker| {
        while job.run_some(&mut worker, batch) {}
        worker.finish()
    };
    let records = std::thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, || finish(Worker::new(job, entry))).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let own = finish(worker);
        let joined =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        joined.chain([own]).collect()
    });
    job.gather(records)
}

impl<'a> Job<'a> {
    pub fn new(
        library: &'a Library,
        options: &'a Options,
        garbage: &'a Pools,
        memory: View<'a>,
        index: usize,
        geometry: Geometry,
    ) -> Job<'a> {
        let info = library.program().info();
        let kernel = &info.kernels[index];
        let size: u32 = geometry.group.iter().product();
        let mut waves = vec![(0, [Plane::ZERO; 3]); size.div_ceil(kernel.wave_size) as usize];
        for item in 0..size {
            let ((live, ids), lane) = (&mut waves[(item / kernel.wave_size) as usize], item % kernel.wave_size);
            *live |= 1 << lane;
            for (plane, id) in ids.iter_mut().zip(unflatten(item.into(), geometry.group)) {
                plane.0[lane as usize] = id;
            }
        }
        Job {
            library,
            options,
            garbage,
            memory,
            map: info.map.clone(),
            kernel,
            entry: Entry::kernel(index, kernel),
            geometry,
            waves,
            started: Instant::now(),
            is_threaded: AtomicBool::new(false),
            steps: AtomicU64::new(0),
            printed: AtomicUsize::new(0),
            first_stopped: AtomicU64::new(u64::MAX),
            next_group: AtomicU64::new(0),
        }
    }

    pub fn actor(&self, who: Who, origin: Origin) -> Actor {
        let item = who.wave * self.kernel.wave_size + who.lane;
        Actor {
            group: unflatten(who.group, self.geometry.grid),
            wave: who.wave,
            lane: who.lane,
            work_item: unflatten(item.into(), self.geometry.group),
            location: self.library.program().describe(origin),
        }
    }

    fn groups(&self) -> u64 {
        self.geometry.grid.iter().map(|&count| u64::from(count)).product()
    }

    fn may_spread(&self, entry: &Compiled) -> bool {
        let has_atomics = || entry.has_global_atomics || entry.calls && self.library.program().may_use_global_atomics();
        let is_chosen = self.options.threads.is_some();
        self.groups() > 1
            && !self.options.watches_memory()
            && (is_chosen || self.options.max_steps.is_none() && !has_atomics())
    }

    /// Runs the next `count` groups. False when there is no more to do.
    fn run_some(&self, worker: &mut Worker, count: u64) -> bool {
        let first = self.next_group.fetch_add(count, Relaxed);
        let end = self.groups().min(first + count);
        (first..end).all(|group| group < self.first_stopped.load(Relaxed) && worker.run_group(group))
            && end < self.groups()
    }

    fn gather(&self, records: Vec<Record>) -> Result<Outcome, Error> {
        let last = self.first_stopped.load(Relaxed);
        let mut outcome =
            Outcome { completed: last == u64::MAX, steps: self.steps.load(Relaxed), ..Outcome::default() };
        let (mut notes, mut output, mut stop) = (Vec::new(), Vec::new(), None);
        for record in records {
            notes.extend(record.notes.into_iter().filter(|note| note.group <= last));
            output.extend(record.output.into_iter().filter(|&(group, _)| group <= last));
            stop = stop.or(record.stop.filter(|&(group, _)| group == last));
            outcome.remarks.extend(record.remarks);
            outcome.trace.extend(record.trace);
            outcome.last_store = outcome.last_store.or(record.last_store);
        }
        output.sort_by_key(|&(group, _)| group);
        outcome.output = output.into_iter().flat_map(|(_, text)| text).collect();
        notes.sort_by_key(|note| note.group);
        let mut seen = FxHashSet::default();
        outcome.findings.extend(notes.into_iter().filter(|note| seen.insert(note.key)).map(|note| note.finding));
        match stop.map(|(_, stop)| *stop) {
            Some(Stop::Finding(finding)) => outcome.findings.push(finding),
            Some(Stop::Unsupported(unsupported)) => outcome.unsupported = Some(unsupported),
            Some(Stop::Error(error)) => return Err(error),
            Some(Stop::Abandoned) | None => {}
        }
        Ok(outcome)
    }
}

/// Coordinates from an index in which axis 0 is the fastest.
pub(crate) fn unflatten(index: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = sizes.map(u64::from);
    if index < x { [index as u32, 0, 0] } else { [(index % x) as u32, (index / x % y) as u32, (index / x / y) as u32] }
}
