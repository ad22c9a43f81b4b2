//! Spreads a launch's work-groups over threads, with the result of running them in order.
//!
//! Threads run in *rounds*, under [`claims`](crate::claims). A round that meets a conflict is undone and tried again
//! with more care, and in the end the rest of the launch runs on one thread. If the user has asked for threads, they go on
//! instead with a lock on memory, and the result may then vary as it would on a GPU.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;
use wavecheck_ir::{LiftError, Refusal};
use wavecheck_jit::Tier;

use crate::claims::{Claimant, Claims, Conflict, MAX_THREADS, Policy};
use crate::job::{Job, unflatten};
use crate::library::Compiled;
use crate::machine::{Record, Sharing, Stop};
use crate::worker::Worker;
use crate::{BadInput, Error, FindingKind, Outcome, Unsupported, limits};

/// How long a launch runs on one thread before others join it.
const SOLO_TIME: Duration = Duration::from_micros(500);
/// A round ends once one thread has saved this much to undo it, or as much as the claims take.
const UNDO_BYTES: usize = 4 << 20;

/// Runs a launch, and gives what each of its workers found.
pub(crate) fn run(job: &Job) -> Result<Vec<Record>, Error> {
    let entry = match job.library.function(job.entry, Tier::Cold) {
        Ok(entry) => entry,
        Err(LiftError::Unsupported(refusal)) => {
            let stop = Stop::Unsupported(Unsupported { what: refusal.to_string(), actor: None });
            return Ok(vec![Record { stop: Some((0, stop.into())), ..Record::default() }]);
        }
        Err(LiftError::Internal(error)) => return Err(error.into()),
        Err(LiftError::Malformed(refusal)) => return Err(BadInput::Binary(refusal).into()),
        Err(LiftError::NotCode(what)) => return Err(BadInput::Binary(Refusal::new(what)).into()),
    };
    let mut schedule = Schedule { job, entry, next: 0, records: Vec::new() };
    if job.runs_clusters() {
        return Ok(in_clusters(job, entry));
    }
    let is_chosen = job.options.threads.is_some();
    let has_atomics = || entry.has_global_atomics || entry.calls && job.library.program().may_use_global_atomics();
    let may_spread = job.groups() > 1
        && job.library.program().host().is_none()
        && !job.watches_memory()
        && !job.options.counts_blocks
        && job.options.threads != NonZeroUsize::new(1)
        && (is_chosen || job.options.max_steps.is_none() && !has_atomics());
    if may_spread {
        let mut written = vec![true; job.memory.regions().len()];
        // With one group to each thread there is no warming up alone, since that group may be half of the work.
        if !is_chosen && job.groups() > 16 {
            let solo_end = Instant::now() + SOLO_TIME;
            schedule.alone(|| Instant::now() < solo_end);
            written.clone_from(&schedule.records[0].has_written);
        }
        if !has_atomics() {
            schedule.speculate(Policy { written, is_fine: false });
        }
        if is_chosen && schedule.threads() > 1 {
            let lock = Mutex::new(());
            let (records, next) = schedule.round(|_| Sharing::Locked(&lock), usize::MAX);
            schedule.keep(records, next);
        }
    }
    if schedule.left() > 0 {
        schedule.alone(|| true);
    }
    Ok(schedule.records)
}

/// Runs one cluster after another on this thread, with a worker for each of its groups.
fn in_clusters<'a>(job: &'a Job<'a>, entry: &'a Compiled) -> Vec<Record> {
    let (grid, size) = (job.geometry.grid, job.entry.cluster_size());
    let count = size.into_iter().map(u64::from).product();
    let mut workers = Vec::from_iter((0..count).map(|_| Worker::new(job, entry, Sharing::Alone)));
    for cluster in 0..job.groups() / count {
        let corner = unflatten(cluster, [0, 1, 2].map(|axis| grid[axis] / size[axis]));
        for (nth, worker) in (0..).zip(&mut workers) {
            let [x, y, z] = [0, 1, 2].map(|axis| u64::from(corner[axis] * size[axis] + unflatten(nth, size)[axis]));
            worker.start_group((z * u64::from(grid[1]) + y) * u64::from(grid[0]) + x);
        }
        while !workers.iter().any(Worker::has_stopped)
            && workers.iter_mut().map(|it| u32::from(it.advance())).sum::<u32>() != 0
        {
            let arrivals: u64 = workers.iter().map(|worker| worker.cluster.arrivals).sum();
            workers.iter_mut().for_each(|worker| worker.cluster.complete(arrivals / count));
        }
        // The others may only be waiting for a group that has ended the launch.
        if workers.iter().any(Worker::has_stopped) || !workers.iter_mut().all(Worker::end_group) {
            break;
        }
    }
    workers.into_iter().map(Worker::finish).collect()
}

struct Schedule<'a> {
    job: &'a Job<'a>,
    entry: &'a Compiled,
    /// The groups before this one have run for good.
    next: u64,
    records: Vec<Record>,
}

impl Schedule<'_> {
    fn left(&self) -> u64 {
        if self.records.iter().any(|record| record.stop.is_some()) { 0 } else { self.job.groups() - self.next }
    }

    fn threads(&self) -> usize {
        if self.left() < 2 {
            return 1;
        }
        let wanted = self.job.options.threads.or_else(|| std::thread::available_parallelism().ok());
        wanted.map_or(1, NonZeroUsize::get).min(self.left().min(MAX_THREADS as u64) as usize)
    }

    /// Runs at least one group on this thread, and more while `goes_on`.
    fn alone(&mut self, goes_on: impl Fn() -> bool) {
        let mut worker = Worker::new(self.job, self.entry, Sharing::Alone);
        while worker.run_group(self.next) {
            self.next += 1;
            if self.next == self.job.groups() || !goes_on() {
                break;
            }
        }
        self.records.push(worker.finish());
    }

    /// Runs rounds for as long as they give what running in order would.
    #[allow(unsafe_code)]
    fn speculate(&mut self, policy: Policy) {
        let (job, mut next_policy) = (self.job, Some(policy));
        while let Some(policy) = next_policy.take().filter(|_| self.threads() > 1) {
            let claims = Claims::new(&job.memory, &policy, job.groups());
            let (steps, printed) = (job.steps.load(Relaxed), job.printed.load(Relaxed));
            let sharing = |thread| Sharing::Claiming(Claimant::new(&claims, thread));
            let (records, next) = self.round(sharing, UNDO_BYTES.max(claims.size()));
            let stops = || records.iter().filter_map(|record| record.stop.as_ref());
            let conflict = stops().find_map(|(_, stop)| if let Stop::Conflict(it) = **stop { Some(it) } else { None });
            // Later groups have run beside one that ends the launch, and left their marks. So it is run again alone,
            // unless it has timed out: that would take as long again, and no more exactly.
            let is_timeout = |stop: &Stop| matches!(stop, Stop::Finding(it) if it.kind == FindingKind::Timeout);
            let first = stops().filter(|(_, stop)| !matches!(**stop, Stop::Abandoned)).min_by_key(|(group, _)| group);
            if conflict.is_none() && first.is_none_or(|(_, stop)| is_timeout(stop)) {
                self.keep(records, next);
                next_policy = Some(policy);
                continue;
            }
            tracing::debug!(?conflict, from = self.next, "undoing a round of threads");
            // SAFETY: the round's threads have ended.
            records.into_iter().for_each(|record| unsafe { record.undo.restore(&job.memory) });
            job.steps.store(steps, Relaxed);
            job.printed.store(printed, Relaxed);
            job.abandoned_from.store(u64::MAX, Relaxed);
            next_policy = conflict.and_then(|conflict: Conflict| policy.after(conflict));
        }
    }

    /// Runs groups on several threads, and gives their records and the first group that none has taken.
    fn round<'s>(&self, sharing: impl Fn(usize) -> Sharing<'s> + Sync, undo_bytes: usize) -> (Vec<Record>, u64) {
        let (job, entry, threads) = (self.job, self.entry, self.threads());
        let _span = tracing::debug_span!("round", threads, from = self.next).entered();
        let batch = (self.left() / (threads as u64 * 32)).clamp(1, 256);
        let (next, is_full) = (AtomicU64::new(self.next), AtomicBool::new(false));
        let work = |thread| {
            let mut worker = Worker::new(job, entry, sharing(thread));
            while !is_full.load(Relaxed) {
                let first = next.fetch_add(batch, Relaxed);
                let mut groups = first..job.groups().min(first + batch);
                if groups.is_empty() || !groups.all(|it| it < job.abandoned_from.load(Relaxed) && worker.run_group(it))
                {
                    break;
                }
                if worker.saved_bytes() > undo_bytes {
                    is_full.store(true, Relaxed);
                }
            }
            worker.finish()
        };
        let records = std::thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let spawn = |thread| std::thread::Builder::new().spawn_scoped(scope, move || work(thread)).ok();
            let others: Vec<_> = (1..threads).filter_map(spawn).collect();
            let own = work(0);
            let joined =
                others.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.chain([own]).collect()
        });
        (records, next.into_inner().min(job.groups()))
    }

    fn keep(&mut self, records: Vec<Record>, next: u64) {
        self.records.extend(records.into_iter().map(|record| Record { undo: Default::default(), ..record }));
        self.next = next;
    }
}

pub(crate) fn gather(steps: u64, mut records: Vec<Record>) -> Result<Outcome, Error> {
    let stop = records.iter_mut().filter_map(|record| record.stop.take()).min_by_key(|&(group, _)| group);
    let last = stop.as_ref().map_or(u64::MAX, |&(group, _)| group);
    let mut outcome = Outcome { completed: stop.is_none(), steps, ..Outcome::default() };
    let (mut notes, mut output) = (Vec::new(), Vec::new());
    for record in records {
        notes.extend(record.notes.into_iter().filter(|note| note.group <= last));
        output.extend(record.output.into_iter().filter(|&(group, _)| group <= last));
        outcome.remarks.extend(record.remarks);
        outcome.new_blocks += record.new_blocks;
        outcome.trace.extend(record.trace);
        outcome.last_store = outcome.last_store.or(record.last_store);
        outcome.images = record.images;
    }
    output.sort_by_key(|&(group, _)| group);
    outcome.output = output.into_iter().flat_map(|(_, text)| text).collect();
    notes.sort_by_key(|note| note.group);
    let mut seen = FxHashSet::default();
    let distinct = notes.into_iter().filter(|note| seen.insert(note.key));
    outcome.findings.extend(distinct.take(limits::NOTES).map(|note| note.finding));
    match stop.map(|(_, stop)| *stop) {
        Some(Stop::Finding(finding)) => outcome.findings.push(finding),
        Some(Stop::Unsupported(unsupported)) => outcome.unsupported = Some(unsupported),
        Some(Stop::Error(error)) => return Err(error),
        Some(Stop::Abandoned | Stop::Conflict(_) | Stop::Mistrust) => {
            unreachable!("it was undone, or an earlier group stopped")
        }
        Some(Stop::Answered) | None => {}
    }
    Ok(outcome)
}
