//! One host thread's share of a launch: it runs work-groups, giving their waves turns.
//!
//! A turn ends at a barrier, or at a call or a loop's back edge once its slice of steps is spent, so that a wave that
//! spins on another's store lets that wave run.

mod barriers;
mod calls;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustc_hash::FxHashMap;
use wavecheck_ir::{Entry, Host, LiftError, Origin};
use wavecheck_jit::{Block, Builtins, Context, Exit, ExitKind, Tier};

use crate::abi::Call;
use crate::barrier::Barrier;
use crate::cluster::ClusterBarrier;
use crate::job::{Job, unflatten};
use crate::library::{Compiled, fixed_blocks};
use crate::machine::{Machine, Record, Sharing, Stop};
use crate::named_barriers::NamedBarriers;
use crate::wave::{Frame, Wave};
use crate::{FindingKind, GarbageSource, limits};

const SLICE_STEPS: i64 = 20_000;
/// The host answers between turns, and a wave that has called it spins until then.
const SLICE_STEPS_WITH_HOST: i64 = 250;

/// What a wave does after its code has returned.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Run,
    Pause,
    End,
}

pub(crate) struct Worker<'a> {
    job: &'a Job<'a>,
    entry: &'a Compiled,
    tier: Tier,
    context: Context,
    machine: Machine<'a>,
    /// Those for which the context has been prepared.
    functions: FxHashMap<Entry, &'a Compiled>,
    /// The same, by a hash of their addresses.
    recent: [Option<(Entry, &'a Compiled)>; 16],
    /// The group's waves that have started and not ended.
    waves: Vec<Option<Box<Wave<'a>>>>,
    #[allow(clippy::vec_box)] // The boxes move to `waves` and back.
    spare_waves: Vec<Box<Wave<'a>>>,
    /// See [`Worker::give_turns`].
    is_plain: bool,
    /// The steps of one turn.
    slice: i64,
    barrier: Barrier,
    named_barriers: NamedBarriers,
    pub cluster: ClusterBarrier,
    host: Option<Box<dyn Host>>,
    /// Steps that the job's count does not have yet.
    steps: i64,
    /// This thread's processor time when the group was first seen to be slow.
    group_started: Option<Duration>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>, entry: &'a Compiled, sharing: Sharing<'a>) -> Worker<'a> {
        let mut context = Context::default();
        entry.code.prepare(&mut context);
        context.epoch = job.library.epoch;
        let geometry = &job.geometry;
        context.garbage = job.garbage.words(GarbageSource::UndefinedResults).as_ptr();
        context.blocks = fixed_blocks(&job.map).map(|address| {
            let window = job.memory.nearest(address).window;
            Block { start: window.host, bytes: if window.start == address { window.length } else { 0 } }
        });
        context.builtins = Builtins {
            global_offset: geometry.offset,
            waves_per_group: job.waves.len() as u32,
            group_count: geometry.grid,
            group_size: geometry.group,
            work_dimensions: geometry.dimensions,
            private_bytes: job.stack_end,
            shared_bytes: geometry.shared_bytes,
            ..Builtins::default()
        };
        let host = job.library.program().host();
        let slice = if host.is_some() { SLICE_STEPS_WITH_HOST } else { SLICE_STEPS };
        Worker {
            job,
            slice: job.options.max_steps.map_or(slice, |most| most.min(slice as u64) as i64),
            is_plain: host.is_none()
                && job.options.max_steps.is_none()
                && job.images.private.is_empty()
                && !job.follows_lanes(),
            recent: [None; _],
            entry,
            tier: Tier::Cold,
            context,
            machine: Machine::new(job, sharing),
            functions: FxHashMap::default(),
            waves: job.waves.iter().map(|_| None).collect(),
            spare_waves: Vec::new(),
            barrier: Barrier::new(job.waves.len()),
            named_barriers: NamedBarriers::default(),
            cluster: ClusterBarrier::new(job.entry.cluster_size() == [1; 3]),
            host,
            steps: 0,
            group_started: None,
        }
    }

    /// False if the group has ended the launch.
    pub fn run_group(&mut self, group: u64) -> bool {
        self.start_group(group);
        if self.is_plain && self.job.geometry.private_bytes == 0 && !self.job.watches_memory() && !self.has_stopped() {
            self.give_first_turns();
        }
        while self.advance() {}
        self.end_group()
    }

    pub fn start_group(&mut self, group: u64) {
        self.warm_up();
        let (job, machine) = (self.job, &mut self.machine);
        machine.group = group;
        machine.preset_shared();
        machine.start_group();
        self.context.builtins.group_id = unflatten(group, job.geometry.grid);
        self.barrier.reset();
        self.named_barriers.reset();
        self.cluster.reset();
        self.group_started = None;
        if group == 0 {
            self.serve(Origin::default());
        }
    }

    /// Gives the group's waves a turn each. False if none could take one, or the launch has ended.
    pub fn advance(&mut self) -> bool {
        let is_over = self.barrier.all_have_ended() || self.has_stopped();
        !is_over && if self.is_plain { self.give_turns::<true>(0) } else { self.give_turns::<false>(0) }
    }

    /// For a group that cannot advance. False if it has ended the launch.
    pub fn end_group(&mut self) -> bool {
        if !self.barrier.all_have_ended() && !self.has_stopped() {
            self.report_deadlock();
        }
        let (job, group) = (self.job, self.machine.group);
        match self.machine.record.stop.as_ref().map(|(_, stop)| &**stop) {
            Some(Stop::Conflict(_)) => job.abandoned_from.store(0, Relaxed),
            Some(_) => _ = job.abandoned_from.fetch_min(group, Relaxed),
            None => self.machine.save_shared(),
        }
        !self.machine.has_stopped()
    }

    pub fn has_stopped(&self) -> bool {
        self.machine.has_stopped()
    }

    /// Changes to hot code once that pays. No wave may be running.
    fn warm_up(&mut self) {
        let job = self.job;
        if self.tier == Tier::Cold && job.library.is_hot() {
            let is_full = job.waves.iter().all(|(live, _)| live.count_ones() == job.kernel.wave_size);
            self.tier = if is_full { Tier::HotAndFull } else { Tier::Hot };
            self.functions.clear();
            self.recent.fill(None);
            match job.library.function(job.entry, self.tier) {
                Ok(entry) => {
                    entry.code.prepare(&mut self.context);
                    self.entry = entry;
                }
                Err(LiftError::Internal(error)) => self.machine.stop(Stop::Error(error.into())),
                Err(_) => {}
            }
        }
    }

    /// The memory that it takes to undo what this worker has done.
    pub fn saved_bytes(&self) -> usize {
        if let Sharing::Claiming(claimant) = &self.machine.sharing { claimant.saved_bytes() } else { 0 }
    }

    pub fn finish(mut self) -> Record {
        self.job.steps.fetch_add(self.steps as u64, Relaxed);
        self.job.library.steps.fetch_add(self.steps as u64, Relaxed);
        let remarks = self.job.library.remarks();
        let reached = remarks.iter().zip(&self.context.remarks).filter(|&(_, &reached)| reached != 0);
        self.machine.record.remarks = reached.map(|(remark, _)| remark.clone()).collect();
        self.machine.record.new_blocks = self.context.new_blocks;
        self.machine.finish_watching();
        if let Sharing::Claiming(claimant) = self.machine.sharing {
            self.machine.record.undo = claimant.finish();
        }
        self.machine.record
    }

    /// Most waves end in their first turn. For as long as they do, each takes over the registers of the one before, and
    /// the barriers hear of none of them. The launch must be plain, with no private memory and nothing that
    /// watches memory.
    #[inline(never)]
    fn give_first_turns(&mut self) {
        let (job, entry, first) = (self.job, self.entry, self.machine.group * self.job.waves.len() as u64);
        let mut wave = self.spare_waves.pop().unwrap_or_else(|| Box::new(Wave::new(job, entry)));
        wave.start(job, entry, first);
        for index in 0..job.waves.len() {
            if index != 0 {
                wave.renumber(job, entry, first + index as u64);
            }
            self.turn_to(index, 0);
            let exit = self.run_code::<true>(&mut wave);
            let steps = self.steps + (self.slice - self.context.budget).max(1);
            if !matches!(exit.kind, ExitKind::Exit | ExitKind::Return) || steps >= SLICE_STEPS || self.has_stopped() {
                self.barrier.end_first(index);
                self.finish_turn::<true>(index, wave, exit);
                if !self.has_stopped() {
                    self.give_turns::<true>(index + 1);
                }
                return;
            }
            self.steps = steps;
        }
        self.barrier.end_first(job.waves.len());
        self.spare_waves.push(wave);
    }

    /// Gives a turn to each wave from `first` on that can run, and says whether there was any. Turns are short, so
    /// there is a `PLAIN` copy of this code, for a launch with no host, no limit on steps, no private images and nothing
    /// that follows lanes.
    #[inline(never)]
    fn give_turns<const PLAIN: bool>(&mut self, first: usize) -> bool {
        let mut has_run = false;
        for index in first..self.waves.len() {
            if self.barrier.can_run(index) && self.named_barriers.can_run(index) && self.cluster.can_run(index) {
                has_run = true;
                self.take_turn::<PLAIN>(index);
                if self.machine.has_stopped() {
                    break;
                }
            }
        }
        has_run
    }

    #[inline(always)]
    fn take_turn<const PLAIN: bool>(&mut self, index: usize) {
        let (job, is_new) = (self.job, self.waves[index].is_none());
        let mut wave = self.waves[index].take().unwrap_or_else(|| {
            let mut wave = self.spare_waves.pop().unwrap_or_else(|| Box::new(Wave::new(job, self.entry)));
            wave.start(job, self.entry, self.machine.group * job.waves.len() as u64 + index as u64);
            wave
        });
        self.turn_to(index, wave.steps);
        if job.geometry.private_bytes != 0 {
            std::mem::swap(&mut self.machine.private, &mut wave.private);
        }
        if !PLAIN && is_new && !job.images.private.is_empty() {
            self.machine.preset_private();
        }
        let exit = self.run_code::<PLAIN>(&mut wave);
        self.finish_turn::<PLAIN>(index, wave, exit);
    }

    /// Tells the code and the machine which wave runs next, and how many steps that has taken.
    #[inline(always)]
    fn turn_to(&mut self, index: usize, steps: i64) {
        let (live_lanes, local_ids) = &self.job.waves[index];
        self.machine.wave = index as u32;
        self.context.builtins.wave_index = index as u32;
        self.context.builtins.live_lanes = *live_lanes;
        self.context.local_ids = local_ids.as_ptr();
        (self.context.budget, self.context.clock) = (self.slice, steps + self.slice);
    }

    /// The rest of a turn, once its code has returned for the first time.
    #[inline(always)]
    fn finish_turn<const PLAIN: bool>(&mut self, index: usize, mut wave: Box<Wave<'a>>, mut exit: &'a Exit) {
        let (job, slice) = (self.job, self.slice);
        let (origin, next) = loop {
            let next = if self.machine.has_stopped() { Next::Pause } else { self.follow(&mut wave, exit) };
            if next != Next::Run || self.context.budget < 0 {
                break (exit.origin, next);
            }
            exit = self.run_code::<PLAIN>(&mut wave);
        };
        if !PLAIN && next == Next::End && !job.images.private.is_empty() {
            self.machine.save_private();
        }
        if job.geometry.private_bytes != 0 {
            std::mem::swap(&mut self.machine.private, &mut wave.private);
        }

        if !PLAIN {
            self.serve(origin);
        }
        let steps = slice - self.context.budget;
        wave.steps += steps;
        self.steps += steps.max(1);
        if next == Next::End {
            self.spare_waves.push(wave);
            self.end_wave(index, origin);
        } else {
            self.waves[index].get_or_insert(wave);
        }
        if self.steps >= SLICE_STEPS || !PLAIN && job.options.max_steps.is_some() {
            self.check_limits(origin);
        }
    }

    /// Lets the program's host, if it has one, answer what the waves have asked of it.
    #[allow(unsafe_code)]
    fn serve(&mut self, origin: Origin) {
        let Some(host) = self.host.as_mut().filter(|_| !self.machine.has_stopped()) else { return };
        let (window, mut text) = (self.job.memory.nearest(host.address()).window, Vec::new());
        assert!(window.start == host.address() && window.writable, "a host has a segment of its own");
        // SAFETY: a launch with a host runs on this thread alone, and none of its waves is running now.
        let memory = unsafe { std::slice::from_raw_parts_mut(window.host, window.length as usize) };
        match host.serve(memory, &mut text) {
            Ok(()) if text.is_empty() => {}
            Ok(()) => self.machine.print(text, 1, origin),
            Err(what) => self.machine.unsupported(what.to_string(), 1, origin),
        }
    }

    #[allow(unsafe_code)]
    #[inline(always)]
    fn run_code<const PLAIN: bool>(&mut self, wave: &mut Wave<'a>) -> &'a Exit {
        let Frame { function, resume, locals, .. } = wave.frame;
        if let Some(tracer) = self.machine.watchers.tracer.as_mut().filter(|_| !PLAIN) {
            tracer.enter(function, wave.depth());
        }
        if let Some(uses) = self.machine.watchers.uses.as_mut().filter(|_| !PLAIN) {
            uses.enter(function.ir.as_ref(), wave.depth());
        }
        self.context.builtins.barrier_arrivals = self.barrier.arrived as u32;
        self.context.host = (&raw mut self.machine).cast();
        // SAFETY: the library compiled this code with our handlers, which expect a `Machine` as the host, and the context
        // was prepared for it when it was fetched. A wave has room for its registers and its frames. The garbage, the
        // blocks and the local ids belong to the job, which outlives this call.
        unsafe {
            function.code.run(
                &mut self.context,
                wave.registers.as_mut_ptr(),
                wave.locals.as_mut_ptr().add(locals),
                resume,
            )
        }
    }

    /// Does what compiled code has returned for.
    #[inline(always)]
    fn follow(&mut self, wave: &mut Wave<'a>, exit: &Exit) -> Next {
        let (origin, [first, _, _]) = (exit.origin, self.context.exit);
        match exit.kind {
            ExitKind::Yield(resume) => {
                wave.frame.resume = resume;
                Next::Run
            }
            ExitKind::Call { return_address, next } => {
                wave.frame.resume = next;
                self.call(wave, Some(Call { return_address, origin }), origin)
            }
            ExitKind::Leave if wave.frame.call.is_none_or(|call| call.return_address != first) => {
                self.call(wave, None, origin)
            }
            ExitKind::Leave | ExitKind::Return => {
                let depth = wave.depth();
                if wave.snapshots.has_any(depth) {
                    wave.snapshots.compare(&mut self.machine, &wave.registers, depth, origin, wave.frame.call);
                }
                if wave.pop() { Next::Run } else { Next::End }
            }
            ExitKind::Barrier { rendezvous, has_lanes, next } => {
                wave.frame.resume = next;
                if self.meet(rendezvous, has_lanes.then_some(first), origin) { Next::Run } else { Next::Pause }
            }
            ExitKind::Exit => Next::End,
            ExitKind::Fault(ref fault) => {
                self.machine.fault(fault, first, origin, None);
                // Not even a fault that does not end the launch leaves the wave anywhere to go.
                Next::End
            }
        }
    }

    /// Processor time, so that a process that was suspended, or starved by others, does not time out.
    fn group_time(&mut self) -> Duration {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default();
        now - *self.group_started.get_or_insert(now)
    }

    #[inline(never)]
    fn check_limits(&mut self, origin: Origin) {
        let (job, steps) = (self.job, std::mem::take(&mut self.steps) as u64);
        job.library.steps.fetch_add(steps, Relaxed);
        let total = job.steps.fetch_add(steps, Relaxed) + steps;
        if job.abandoned_from.load(Relaxed) <= self.machine.group {
            return self.machine.stop(Stop::Abandoned);
        }
        let message = match (job.options.max_steps, job.options.timeout) {
            _ if job.options.cancel.as_ref().is_some_and(|flag| flag.load(Relaxed)) => "it was cancelled".into(),
            (Some(most), _) if total > most => format!("the launch is still running after {most} steps (--max-steps)"),
            (_, Some(time)) if job.started.elapsed() > time => {
                format!("the launch is still running after {time:?} (--timeout)")
            }
            (None, None) if self.group_time() > limits::DEFAULT_GROUP_TIME => {
                format!("the work-group is still running after {:?}; --timeout allows more", limits::DEFAULT_GROUP_TIME)
            }
            _ => return,
        };
        self.machine.stop(Stop::Finding(self.machine.finding(FindingKind::Timeout, message, 1, origin)));
    }
}
