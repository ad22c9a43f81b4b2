//! One host thread's share of a launch: it runs work-groups, giving their waves turns.
//!
//! A turn ends at a barrier, or at a call or a loop's back edge once its slice of steps is spent, so that a wave that
//! spins on another's store lets that wave run.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustc_hash::FxHashMap;
use wavecheck_ir::{Entry, EntryKind, Host, LiftError, Origin, Rendezvous};
use wavecheck_jit::{Block, Builtins, Context, Exit, ExitKind, Tier};

use crate::abi::Call;
use crate::barrier::Barrier;
use crate::event::Who;
use crate::job::{Job, unflatten};
use crate::library::{Compiled, fixed_blocks};
use crate::machine::{Machine, Record, Sharing, Stop};
use crate::named_barriers::NamedBarriers;
use crate::wave::Wave;
use crate::{BadInput, Finding, FindingKind, GarbageSource, limits};

const SLICE_STEPS: i64 = 20_000;
/// The host answers between turns, and a wave that has called it spins until then.
const SLICE_STEPS_WITH_HOST: i64 = 250;

pub(crate) struct Worker<'a> {
    job: &'a Job<'a>,
    entry: &'a Compiled,
    tier: Tier,
    context: Box<Context>,
    machine: Machine<'a>,
    functions: FxHashMap<Entry, &'a Compiled>,
    /// The group's waves that have started and not ended.
    waves: Vec<Option<Box<Wave<'a>>>>,
    #[allow(clippy::vec_box)] // The boxes move to `waves` and back.
    spare_waves: Vec<Box<Wave<'a>>>,
    barrier: Barrier,
    named_barriers: NamedBarriers,
    host: Option<Box<dyn Host>>,
    /// Steps that the job's count does not have yet.
    steps: i64,
    /// This thread's processor time when the group was first seen to be slow.
    group_started: Option<Duration>,
}

impl<'a> Worker<'a> {
    pub fn new(job: &'a Job<'a>, entry: &'a Compiled, sharing: Sharing<'a>) -> Worker<'a> {
        let mut context = Box::<Context>::default();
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
        Worker {
            job,
            entry,
            tier: Tier::Cold,
            context,
            machine: Machine::new(job, sharing),
            functions: FxHashMap::default(),
            waves: job.waves.iter().map(|_| None).collect(),
            spare_waves: Vec::new(),
            barrier: Barrier::default(),
            named_barriers: NamedBarriers::default(),
            host: job.library.program().host(),
            steps: 0,
            group_started: None,
        }
    }

    /// False if the group has ended the launch.
    pub fn run_group(&mut self, group: u64) -> bool {
        self.warm_up();
        let (job, machine) = (self.job, &mut self.machine);
        machine.group = group;
        machine.shared.clear();
        job.garbage.extend(
            GarbageSource::SharedMemory,
            &mut machine.shared,
            job.geometry.shared_bytes.div_ceil(4) as usize,
        );
        machine.preset_shared();
        machine.start_group();
        self.context.builtins.group_id = unflatten(group, job.geometry.grid);
        self.barrier.reset(self.waves.len());
        self.named_barriers.reset(self.waves.len());
        self.group_started = None;
        if group == 0 {
            self.serve(Origin::default());
        }
        while !self.barrier.all_have_ended() && !self.machine.has_stopped() {
            let mut is_stuck = true;
            for index in 0..self.waves.len() {
                if self.barrier.can_run(index) && self.named_barriers.can_run(index) && !self.machine.has_stopped() {
                    is_stuck = false;
                    self.take_turn(index);
                }
            }
            if is_stuck && let Some((wave, origin)) = self.named_barriers.first_waiting() {
                // Sources differ on whether a wave that ends leaves its barrier.
                self.machine.wave = wave as u32;
                self.machine.unsupported("a wait at a named barrier that nothing completes".into(), 1, origin);
            } else if is_stuck && let Some((wave, origin)) = self.barrier.first_waiting() {
                self.machine.wave = wave as u32;
                self.diverge("deadlock: every wave waits at a barrier that can never open", 1, origin, None);
            }
        }
        match self.machine.record.stop.as_ref().map(|(_, stop)| &**stop) {
            Some(Stop::Conflict(_)) => job.abandoned_from.store(0, Relaxed),
            Some(_) => _ = job.abandoned_from.fetch_min(group, Relaxed),
            None => self.machine.save_shared(),
        }
        !self.machine.has_stopped()
    }

    /// Changes to hot code once that pays. No wave may be running.
    fn warm_up(&mut self) {
        let job = self.job;
        if self.tier == Tier::Cold && job.library.is_hot() {
            let is_full = job.waves.iter().all(|(live, _)| live.count_ones() == job.kernel.wave_size);
            self.tier = if is_full { Tier::HotAndFull } else { Tier::Hot };
            self.functions.clear();
            match job.library.function(job.entry, self.tier) {
                Ok(entry) => self.entry = entry,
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
        self.machine.finish_watching();
        if let Sharing::Claiming(claimant) = self.machine.sharing {
            self.machine.record.undo = claimant.finish();
        }
        self.machine.record
    }

    fn take_turn(&mut self, index: usize) {
        let (job, is_new) = (self.job, self.waves[index].is_none());
        let mut wave = self.waves[index].take().unwrap_or_else(|| {
            let mut wave = self.spare_waves.pop().unwrap_or_else(|| Box::new(Wave::new(job)));
            let is_full = job.waves[index].0.count_ones() == job.kernel.wave_size;
            wave.start(job, self.entry, self.machine.group * job.waves.len() as u64 + index as u64, is_full);
            wave
        });
        let (live_lanes, local_ids) = &job.waves[index];
        let slice = if self.host.is_some() { SLICE_STEPS_WITH_HOST } else { SLICE_STEPS };
        let slice = job.options.max_steps.map_or(slice, |most| most.min(slice as u64) as i64);
        self.machine.wave = index as u32;
        self.context.builtins.wave_index = index as u32;
        self.context.builtins.live_lanes = *live_lanes;
        self.context.local_ids = local_ids.as_ptr();
        (self.context.budget, self.context.clock) = (slice, wave.steps + slice);

        let has_private = job.geometry.private_bytes != 0;
        if has_private {
            std::mem::swap(&mut self.machine.private, &mut wave.private);
        }
        let has_images = !job.images.private.is_empty();
        if has_images && is_new {
            self.machine.preset_private();
        }
        let origin = loop {
            let exit = self.run_code(&mut wave);
            let goes_on = !self.machine.has_stopped() && self.follow(&mut wave, exit);
            if !goes_on || self.context.budget < 0 || self.machine.has_stopped() {
                break exit.origin;
            }
        };
        if has_images && wave.frames.is_empty() {
            self.machine.save_private();
        }
        if has_private {
            std::mem::swap(&mut self.machine.private, &mut wave.private);
        }

        if self.host.is_some() {
            self.serve(origin);
        }
        let steps = slice - self.context.budget;
        wave.steps += steps;
        self.steps += steps.max(1);
        if wave.frames.is_empty() {
            self.spare_waves.push(wave);
            self.end_wave(index, origin);
        } else {
            self.waves[index] = Some(wave);
        }
        if self.steps >= SLICE_STEPS || job.options.max_steps.is_some() {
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
    fn run_code(&mut self, wave: &mut Wave<'a>) -> &'a Exit {
        let frame = wave.frames.last().expect("a wave that has not ended has a frame");
        if let Some(tracer) = &mut self.machine.watchers.tracer {
            tracer.enter(frame.function, wave.frames.len());
        }
        if let Some(uses) = &mut self.machine.watchers.uses {
            uses.enter(frame.function.ir.as_ref(), wave.frames.len());
        }
        self.context.builtins.barrier_arrivals = self.barrier.arrived as u32;
        self.context.host = (&raw mut self.machine).cast();
        // SAFETY: the library compiled this code with our handlers, which expect a `Machine` as the host. The garbage,
        // the blocks and the local ids belong to the job, which outlives this call.
        unsafe {
            frame.function.code.run(
                &mut self.context,
                &mut wave.registers,
                &mut wave.locals[frame.locals..],
                frame.resume,
            )
        }
    }

    /// Does what compiled code has returned for. False if that ends the wave's turn.
    fn follow(&mut self, wave: &mut Wave<'a>, exit: &Exit) -> bool {
        let (origin, [first, _, _]) = (exit.origin, self.context.exit);
        let Some(frame) = wave.frames.last_mut() else { return false };
        match exit.kind {
            ExitKind::Yield(resume) => frame.resume = resume,
            ExitKind::Call { return_address, next } => {
                frame.resume = next;
                self.call(wave, EntryKind::Call, Some(Call { return_address, origin }), origin);
            }
            ExitKind::Leave if frame.call.is_none_or(|call| call.return_address != first) => {
                let call = frame.call;
                wave.frames.pop();
                self.call(wave, EntryKind::Jump, call, origin);
            }
            ExitKind::Leave | ExitKind::Return => {
                let call = frame.call;
                wave.snapshots.compare(&mut self.machine, &wave.registers, wave.frames.len(), origin, call);
                wave.frames.pop();
            }
            ExitKind::Barrier { rendezvous, has_lanes, next } => {
                frame.resume = next;
                return self.meet(rendezvous, has_lanes.then_some(first), origin);
            }
            ExitKind::Exit => wave.frames.clear(),
            ExitKind::Fault(ref fault) => {
                self.machine.fault(fault, first, origin, None);
                // Not even a fault that does not end the launch leaves the wave anywhere to go.
                wave.frames.clear();
            }
        }
        !wave.frames.is_empty()
    }

    #[inline(always)]
    fn call(&mut self, wave: &mut Wave<'a>, kind: EntryKind, call: Option<Call>, origin: Origin) {
        let [address, context, lanes] = self.context.exit;
        let entry = Entry { kind, address, context: context as u32, wave_size: self.job.kernel.wave_size };
        let function = match self.functions.get(&entry) {
            Some(&function) => Ok(function),
            None => self
                .job
                .library
                .function(entry, self.tier)
                .inspect(|function| _ = self.functions.insert(entry, function)),
        };
        let (kind, message) = match function {
            Ok(function) if wave.enter(self.job, function, call) => {
                if self.job.options.check_abi {
                    wave.snapshots.take(self.job, function, &wave.registers, wave.frames.len());
                }
                return;
            }
            Ok(_) => {
                let depth = wave.frames.len();
                (FindingKind::StackOverflow, format!("calls are nested {depth} deep; --stack-size allows more"))
            }
            Err(LiftError::NotCode(what)) => {
                let verb = if kind == EntryKind::Call { "calls" } else { "jumps to" };
                (FindingKind::BadIndirectCall, format!("{verb} {address:#x}: {what}"))
            }
            Err(LiftError::Malformed(refusal)) => {
                return self.machine.stop(Stop::Error(BadInput::Binary(refusal).into()));
            }
            Err(LiftError::Internal(error)) => return self.machine.stop(Stop::Error(error.into())),
            Err(LiftError::Unsupported(what)) => return self.machine.unsupported(what.to_string(), lanes, origin),
        };
        let finding = Finding { address: Some(address), ..self.machine.finding(kind, message, lanes, origin) };
        self.machine.stop(Stop::Finding(finding));
    }

    /// Takes the running wave through a barrier. False if it must wait there.
    fn meet(&mut self, rendezvous: Rendezvous, lanes: Option<u64>, origin: Origin) -> bool {
        let index = self.machine.wave as usize;
        if Rendezvous::NAMED.contains(&rendezvous) {
            match self.named_barriers.step(index, rendezvous, lanes.unwrap_or(0) as u32, origin) {
                Ok(true) => self.machine.open_named_barrier(),
                Ok(false) => {}
                Err(misuse) => self.machine.unsupported(misuse.to_string(), 1, origin),
            }
            return self.named_barriers.can_run(index) && !self.machine.has_stopped();
        }
        if let Some(lanes) = lanes {
            let missing = self.job.waves[index].0 & !lanes;
            let (first_wave, first_origin) = match self.barrier.strict {
                _ if lanes == 0 => return true,
                Some(first) => first,
                None => *self.barrier.strict.insert((self.machine.wave, origin)),
            };
            if missing != 0 {
                let message = format!("lane {} of the same wave does not reach this barrier", missing.trailing_zeros());
                self.diverge(&message, lanes, origin, None);
            } else if first_origin != origin {
                self.diverge("waves wait at different barriers", lanes, origin, Some((first_wave, first_origin)));
            } else if let Some(wave) = self.barrier.first_ended() {
                self.diverge(&format!("wave {wave} has ended without reaching this barrier"), lanes, origin, None);
            }
        }
        if rendezvous != Rendezvous::Wait {
            self.barrier.arrive(index);
            self.machine.arrive_at_barrier();
            self.try_open_barrier();
        }
        if rendezvous != Rendezvous::Arrive {
            self.barrier.wait(index, origin);
        }
        self.barrier.can_run(index)
    }

    fn end_wave(&mut self, index: usize, origin: Origin) {
        if let Some(waiting) = self.barrier.strict {
            self.diverge("the wave ends without reaching a barrier at which others wait", 1, origin, Some(waiting));
        }
        self.machine.end_wave();
        self.barrier.end(index);
        self.try_open_barrier();
    }

    fn try_open_barrier(&mut self) {
        if self.barrier.try_open() {
            self.machine.open_barrier();
        }
    }

    #[cold]
    fn diverge(&mut self, message: &str, lanes: u64, origin: Origin, other: Option<(u32, Origin)>) {
        let other = other.map(|(wave, origin)| self.job.actor(Who { wave, ..self.machine.who(1) }, origin));
        let finding = self.machine.finding(FindingKind::BarrierDivergence, message.into(), lanes, origin);
        self.machine.stop(Stop::Finding(Finding { other, ..finding }));
    }

    /// Processor time, so that a process that was suspended, or starved by others, does not time out.
    fn group_time(&mut self) -> Duration {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default();
        now - *self.group_started.get_or_insert(now)
    }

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
