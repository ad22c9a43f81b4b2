//! Shows what a work-group does to the watchers, and words what they find.

use wavecheck_ir::{MemoryModel, Order, Origin};
use wavecheck_jit::Site;

use super::{Care, Machine, Sharing, Stop};
use crate::event::{Action, Event, Place, Sweep, Who};
use crate::job::{Job, unflatten};
use crate::watch::staleness::{Missing, Stale, Staleness};
use crate::watch::{in_flight, races, trace, uses};
use crate::{BadInput, Finding, FindingKind, limits};

pub(crate) struct Watchers<'a> {
    races: Option<races::Races>,
    staleness: Option<Staleness>,
    in_flight: in_flight::InFlight,
    pub tracer: Option<trace::Tracer<'a>>,
    pub uses: Option<uses::Uses<'a>>,
    last_store: Option<(Who, Origin)>,
    /// How many the group has passed.
    barriers: u32,
}

impl<'a> Watchers<'a> {
    pub fn new(job: &'a Job<'a>) -> Watchers<'a> {
        let program = job.library.program();
        Watchers {
            races: job.options.check_races.then(|| {
                let needs_fences = matches!(job.memory_model, MemoryModel::Fences);
                races::Races::new(program.is_lockstep(), needs_fences, job.waves.len())
            }),
            staleness: match &job.memory_model {
                MemoryModel::Caches(model) if job.checks_order() => {
                    Some(Staleness::new(model.clone(), job.waves.len()))
                }
                _ => None,
            },
            in_flight: in_flight::InFlight::default(),
            tracer: job.options.trace.map(|focus| trace::Tracer::new(focus, &program.info().registers)),
            uses: job.followed.map(|(loads, origin)| uses::Uses::new(loads, origin)),
            barriers: 0,
            last_store: None,
        }
    }
}

impl Machine<'_> {
    #[inline]
    pub(crate) fn watch(&mut self, event: Event) {
        if self.care != Care::None {
            self.show_watchers(event);
        }
    }

    fn show_watchers(&mut self, event: Event) {
        let who = self.who(1 << event.lane);
        let barriers = self.watchers.barriers;
        if let Some(uses) = &mut self.watchers.uses {
            uses.access(who, &event, barriers, self.job.kernel.wave_size.into());
        }
        self.watch_wave(&Sweep::of(event));
        if let (Place::Global(start), Some(watched)) = (event.place, self.job.options.watched_address)
            && event.action != Action::Load
            && watched.wrapping_sub(start) < event.bytes.into()
        {
            self.watchers.last_store = Some((who, event.origin));
        }
        if let Some(tracer) = self.tracer() {
            tracer.access(&event);
        }
    }

    /// Shows a wave's accesses to the checks that can take them at once.
    #[inline(never)]
    pub(crate) fn watch_wave(&mut self, sweep: &Sweep) {
        self.watch_races(sweep);
        if self.watchers.in_flight.has_exposed_stores() {
            self.watch_stores_in_flight(sweep);
        }
        self.watch_order(sweep);
    }

    fn watch_stores_in_flight(&mut self, sweep: &Sweep) {
        let who = self.who(1);
        for (event, wave, origin) in self.watchers.in_flight.conflicts(self.wave, sweep) {
            self.note((FindingKind::MissingWait, event.origin, origin), |machine| {
                let place = machine.name(event.place);
                let message = if wave == machine.wave {
                    format!("reads {place} while a load to it is in flight")
                } else {
                    format!("reads {place}, but wave {wave} did not wait for its store there before the barrier")
                };
                machine.conflict(FindingKind::MissingWait, message, &event, Who { wave, ..who }, origin)
            });
        }
    }

    fn watch_races(&mut self, sweep: &Sweep) {
        let who = self.who(sweep.lanes);
        let Some(races) = &mut self.watchers.races else { return };
        if races.is_too_large() {
            let error = BadInput::TooManyAccesses { check: "races", limit: limits::race_bytes() };
            return self.stop(Stop::Error(error.into()));
        }
        for race @ races::Race { event, .. } in races.access(who, sweep, self.watchers.barriers) {
            let (first, second) = (event.origin.min(race.origin), event.origin.max(race.origin));
            let load =
                if race.wrote { (event.action == Action::Load).then_some(event.origin) } else { Some(race.origin) };
            self.record.race_loads.entry((first, second)).or_default().insert(load);
            self.note((FindingKind::DataRace, first, second), |machine| {
                let verb = if event.action == Action::Load { "reads" } else { "writes" };
                let (whom, did) = (race.rival, if race.wrote { "wrote" } else { "read" });
                let message = format!(
                    "{verb} {}, which {whom} {did} with no barrier or atomic between them",
                    machine.name(event.place)
                );
                machine.conflict(FindingKind::DataRace, message, &event, race.who, race.origin)
            });
        }
    }

    fn watch_order(&mut self, sweep: &Sweep) {
        let who = self.who(sweep.lanes);
        let Some(staleness) = &mut self.watchers.staleness else { return };
        if staleness.bytes() > limits::race_bytes() {
            let error = BadInput::TooManyAccesses { check: "memory-order", limit: limits::race_bytes() };
            return self.stop(Stop::Error(error.into()));
        }
        staleness.access(who, sweep);
        for (event, wave, origin) in staleness.overtaken(who.wave, sweep) {
            self.note((FindingKind::MissingWait, event.origin, origin), |machine| {
                let place = machine.name(event.place);
                let message =
                    format!("writes {place}, but wave {wave} did not wait for its load from there before the barrier");
                machine.conflict(FindingKind::MissingWait, message, &event, Who { wave, lane: 0, ..who }, origin)
            });
        }
    }

    fn name(&self, place: Place) -> String {
        match place {
            Place::Global(address) => match self.buffer_near(address) {
                Some(buffer) => format!("offset {} of buffer `{}`", buffer.offset, buffer.name),
                None => format!("{address:#x}, in {}", self.job.memory.nearest(address).name),
            },
            _ => format!("offset {} of shared memory", place.offset()),
        }
    }

    fn conflict(&self, kind: FindingKind, message: String, event: &Event, other: Who, origin: Origin) -> Finding {
        Finding {
            other: Some(self.job.actor(other, origin)),
            address: Some(event.place.offset()),
            buffer: if let Place::Global(address) = event.place { self.buffer_near(address) } else { None },
            ..self.finding(kind, message, 1 << event.lane, event.origin)
        }
    }

    pub(crate) fn start_group(&mut self) {
        if let Some(races) = &mut self.watchers.races {
            races.start_group();
        }
        if let Some(uses) = &mut self.watchers.uses {
            uses.start_group();
        }
        self.watchers.staleness.iter_mut().for_each(Staleness::start_group);
        self.watchers.barriers = 0;
        self.watchers.in_flight.clear();
        self.update_care();
    }

    /// Whether a barrier means anything to a watcher.
    #[inline(always)]
    pub(crate) fn watches_barriers(&self) -> bool {
        self.care != Care::None || !self.watchers.in_flight.is_idle()
    }

    #[inline(never)]
    pub(crate) fn arrive_at_barrier(&mut self) {
        self.watchers.in_flight.arrive(self.wave);
        self.watchers.staleness.iter_mut().for_each(|staleness| staleness.arrive(self.wave));
    }

    #[inline(always)]
    pub(crate) fn order(&mut self, order: Order) {
        let who = self.who(1);
        if let (Order::Fence(fence), Some(races)) = (order, &mut self.watchers.races) {
            races.fence(who, fence);
        }
        if let Some(staleness) = &mut self.watchers.staleness {
            staleness.order(who, order);
        }
    }

    #[inline]
    pub(crate) fn end_wave(&mut self) {
        if self.watchers.staleness.is_some() {
            self.report_stale_loads();
        }
    }

    fn report_stale_loads(&mut self) {
        let Some(staleness) = &mut self.watchers.staleness else { return };
        let (store_wait, write_back) = (staleness.model().store_wait, staleness.model().write_back);
        for Stale { load, writer, origin, missing } in staleness.end_wave(self.wave) {
            self.note((FindingKind::MemoryOrder, load.origin, origin), |machine| {
                let why = match missing {
                    Missing::Wait => {
                        format!("the store may still be in flight, since no `{store_wait}` covered it in time")
                    }
                    Missing::WriteBack => {
                        format!("the store may still be in its cache, since no `{write_back}` was waited for in time")
                    }
                    Missing::Invalidation(cache) => {
                        format!(
                            "the old line may still be in the {}, since no `{}` came between",
                            cache.name, cache.invalidate
                        )
                    }
                };
                let message = format!("could read an older value at {}: {why}", machine.name(load.place));
                machine.conflict(FindingKind::MemoryOrder, message, &load, writer, origin)
            });
        }
    }

    #[inline(never)]
    pub(crate) fn open_barrier(&mut self) {
        if let Some(races) = &mut self.watchers.races {
            races.barrier();
        }
        self.watchers.staleness.iter_mut().for_each(Staleness::open_barrier);
        self.watchers.barriers += 1;
        self.watchers.in_flight.open();
        self.update_care();
    }

    /// The checks do not know which waves have met, so they take it to excuse all, and to promise nothing.
    pub(crate) fn open_named_barrier(&mut self) {
        self.watchers.races.iter_mut().for_each(races::Races::barrier);
        self.watchers.staleness.iter_mut().for_each(Staleness::excuse_loads);
        self.watchers.barriers += 1;
        self.watchers.in_flight.excuse();
        self.update_care();
    }

    pub(crate) fn order_lanes(&mut self) {
        if let Some(races) = &mut self.watchers.races {
            races.order_lanes(self.wave);
        }
    }

    pub(crate) fn issue_store(&mut self, ticket: u32, origin: Origin, offsets: Vec<u64>, bytes: u32) {
        self.watchers.in_flight.issue(in_flight::Store::new(self.wave, ticket, origin, offsets, bytes));
        self.update_care();
    }

    pub(crate) fn land_stores(&mut self, ticket: u32) {
        self.watchers.in_flight.land(self.wave, ticket);
        self.update_care();
    }

    pub(crate) fn observe(&mut self, site: &Site, mask: u64, operand: impl Fn(usize, usize) -> u64) {
        if let Some(uses) = &mut self.watchers.uses {
            uses.observe(self.wave, site, mask, &operand);
            if uses.is_used {
                self.stop(Stop::Answered);
            }
        }
        if let Some(tracer) = self.tracer() {
            tracer.observe(site, mask, operand);
        }
    }

    pub(crate) fn end_store(&mut self) {
        if let Some(uses) = &mut self.watchers.uses {
            uses.end_store();
        }
    }

    pub(crate) fn finish_watching(&mut self) {
        self.record.racing_loads = self.watchers.races.take().map(|races| races.loads).unwrap_or_default();
        if self.watchers.uses.as_ref().is_some_and(|uses| uses.is_used) {
            self.stop(Stop::Answered);
        }
        self.record.last_store = self.watchers.last_store.map(|(who, origin)| self.job.actor(who, origin));
        self.record.trace = self.watchers.tracer.take().map(trace::Tracer::finish).unwrap_or_default();
    }

    pub(crate) fn update_care(&mut self) {
        let needs_lanes = self.job.follows_lanes() || self.has_stopped() || matches!(self.sharing, Sharing::Locked(_));
        self.care = match needs_lanes {
            true => Care::Lanes,
            false if self.job.watches_memory() || self.watchers.in_flight.has_exposed_stores() => Care::Waves,
            false => Care::None,
        };
    }
}

impl<'a> Machine<'a> {
    /// The tracer, if it follows the running wave.
    fn tracer(&mut self) -> Option<&mut trace::Tracer<'a>> {
        let follows = |tracer: &&mut trace::Tracer| {
            tracer.focus.wave == self.wave && tracer.focus.group == unflatten(self.group, self.job.geometry.grid)
        };
        self.watchers.tracer.as_mut().filter(follows)
    }
}
