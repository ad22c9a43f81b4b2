//! The `memory-order` check: a load could have seen an older value than it saw here, though the program synchronised.
//!
//! Nothing is delayed or cached. One clock stamps every event, and each store has the times at which it is sure to
//! have left its wave's queue and its group's caches. Each wave *knows* a time: that of the last barrier, or of the
//! latest store that it has read atomically. A load of an earlier store by another wave counts as synchronised. Then:
//!
//! * the store must have been out by the time that the reader knows, or else the release was too weak; and
//! * each cache between them must have been invalidated since the reader knew that much, unless no wave had loaded the
//!   line before. Or else the acquire was.
//!
//! One time stands for a whole vector clock, so a wave may be thought to know too much, which can only hide a fault.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wavecheck_ir::{Cache, Caches, Hierarchy, Order, Origin, Queue, Sharers};

use super::writers::{NEVER, Store, StoreId, Writers};
use crate::event::{Action, Event, Place, Sweep, Who, runs};

/// The longest line of any cache.
const LINE_BYTES: u64 = 128;
const PAGE_LINES: u64 = 32;
/// No hardware counter goes higher, so an older instruction has finished.
const MOST_IN_FLIGHT: u32 = 64;

pub(crate) struct Staleness {
    model: Hierarchy,
    now: u64,
    waves: Vec<Wave>,
    writers: Writers,
    shared_stores: SharedStores,
    /// The running group's stores that may still be in a cache of its own.
    dirty: Vec<StoreId>,
    /// For each work-group, the time of its last store that served as a flag.
    released: FxHashMap<u64, u64>,
    /// For each line and set of caches, the least that any wave knew when it loaded that line through them, in
    /// pages. A line that none has loaded has [`NEVER`].
    lines: FxHashMap<(u64, Caches), Box<[Known; PAGE_LINES as usize]>>,
    /// The shared bytes that were being loaded when their wave came to the barrier that is not yet open, and to the last.
    arriving: FxHashMap<u64, (u32, Origin)>,
    exposed: FxHashMap<u64, (u32, Origin)>,
}

/// When the running group last stored to shared memory, and when a wave other than that store's did.
#[derive(Default)]
struct SharedStores {
    wave: u32,
    last: u64,
    by_another: u64,
}

impl SharedStores {
    fn last_but_for(&self, wave: u32) -> u64 {
        if wave == self.wave { self.by_another } else { self.last }
    }

    fn note(&mut self, wave: u32, time: u64) {
        *self = SharedStores { wave, last: time, by_another: self.last_but_for(wave) };
    }
}

/// A load, and the step that was missing for it to be sure of a store.
pub(crate) struct Stale {
    pub load: Event,
    pub writer: Who,
    pub origin: Origin,
    pub missing: Missing,
}

pub(crate) enum Missing {
    Wait,
    WriteBack,
    Invalidation(Cache),
}

/// The times up to which a wave has heard from its own work-group, and from others.
#[derive(Clone, Copy, Default)]
struct Known {
    near: u64,
    far: u64,
}

impl Known {
    fn learn(&mut self, other: Known) {
        (self.near, self.far) = (self.near.max(other.near), self.far.max(other.far));
    }

    fn about(self, is_near: bool) -> u64 {
        if is_near { self.near.max(self.far) } else { self.far }
    }
}

#[derive(Clone, Copy, Default)]
struct Clock {
    known: Known,
    /// The part of that which came from loads that have finished.
    settled: Known,
    /// For each cache, what was settled when it was last invalidated.
    fresh: [Known; Hierarchy::MAX_CACHES],
}

#[derive(Default)]
struct Wave {
    clock: Clock,
    invalidated: [u64; Hierarchy::MAX_CACHES],
    issued: [u32; 3],
    /// By queue, each with the number of its instruction.
    in_flight: [VecDeque<(u32, InFlight)>; 3],
    /// Of the instruction in hand: its caches, its queue for global memory, its record, and the line that it last loaded.
    caches: Caches,
    queue: Option<Queue>,
    store: Option<StoreId>,
    line: Option<u64>,
    /// Kept until the wave ends, since a plain load that only starts a compare-and-swap loop may rightly be stale.
    stale: Vec<Stale>,
}

enum InFlight {
    Store(StoreId),
    WriteBack(Vec<StoreId>),
    Acquire(Known),
    SharedLoad(Origin, SmallVec<[Range<u32>; 4]>),
}

impl Staleness {
    pub fn new(model: Hierarchy, waves: usize) -> Staleness {
        let (writers, shared_stores, dirty, released, lines, arriving, exposed) = Default::default();
        let waves = (0..waves).map(|_| Wave::default()).collect();
        Staleness { model, now: 0, waves, writers, shared_stores, dirty, released, lines, arriving, exposed }
    }

    pub fn model(&self) -> &Hierarchy {
        &self.model
    }

    pub fn bytes(&self) -> u64 {
        self.writers.bytes() + PAGE_LINES * (size_of::<Known>() * self.lines.len()) as u64
    }

    pub fn start_group(&mut self) {
        for wave in &mut self.waves {
            wave.in_flight.iter_mut().for_each(VecDeque::clear);
            *wave = Wave { in_flight: std::mem::take(&mut wave.in_flight), ..Wave::default() };
        }
        self.dirty.drain(..).for_each(|store| self.writers.release(store));
        self.writers.forget_shared();
        self.shared_stores = SharedStores::default();
        self.arriving.clear();
        self.exposed.clear();
    }

    #[inline(always)]
    pub fn order(&mut self, who: Who, order: Order) {
        let index = who.wave as usize;
        let wave = &mut self.waves[index];
        match order {
            Order::Begin(caches) => {
                self.now += 1;
                wave.store.take().into_iter().for_each(|store| self.writers.release(store));
                (wave.caches, wave.queue, wave.line) = (caches, None, None);
            }
            Order::Issue(queue) => {
                wave.issued[queue as usize] = wave.issued[queue as usize].wrapping_add(1);
                wave.queue = Some(queue).filter(|&queue| queue != Queue::Shared).or(wave.queue);
                self.wait(index, queue, MOST_IN_FLIGHT);
            }
            Order::Wait(queue, count) => self.wait(index, queue, count),
            Order::Invalidate(caches) => {
                for cache in (0..Hierarchy::MAX_CACHES).filter(|cache| caches >> cache & 1 == 1) {
                    (wave.clock.fresh[cache], wave.invalidated[cache]) = (wave.clock.settled, self.now);
                }
            }
            Order::WriteBack => {
                let is_covered =
                    |id: &mut StoreId| self.writers[*id].who.wave == who.wave || self.writers[*id].landed != NEVER;
                let stores = self.dirty.extract_if(.., is_covered).collect();
                wave.begin(wave.queue.unwrap_or(Queue::Stores), InFlight::WriteBack(stores));
            }
            Order::Fence(_) => {}
        }
    }

    #[inline(always)]
    fn wait(&mut self, index: usize, queue: Queue, count: u32) {
        let wave = &self.waves[index];
        let oldest = wave.in_flight[queue as usize].front();
        if oldest.is_some_and(|(number, _)| wave.issued[queue as usize].wrapping_sub(*number) >= count) {
            self.finish(index, queue, count);
        }
    }

    /// Finishes all but the last `count` instructions of a queue.
    fn finish(&mut self, index: usize, queue: Queue, count: u32) {
        let (wave, now) = (&mut self.waves[index], self.now);
        let issued = wave.issued[queue as usize];
        let has_finished = |(number, _): &mut (u32, InFlight)| issued.wrapping_sub(*number) >= count;
        while let Some((_, finished)) = wave.in_flight[queue as usize].pop_front_if(has_finished) {
            match finished {
                InFlight::Store(store) => {
                    self.writers[store].land(now);
                    self.writers.release(store);
                }
                InFlight::WriteBack(stores) => stores.into_iter().for_each(|store| {
                    self.writers[store].land(now);
                    self.writers[store].flushed = now;
                    self.writers.release(store);
                }),
                InFlight::Acquire(known) => wave.clock.settled.learn(known),
                InFlight::SharedLoad(..) => {}
            }
        }
    }

    /// Gives the loads of the wave that could have been stale.
    pub fn end_wave(&mut self, wave: u32) -> Vec<Stale> {
        self.order(Who { wave, ..Who::default() }, Order::Begin(0));
        Queue::ALL.into_iter().for_each(|queue| self.wait(wave as usize, queue, 0));
        std::mem::take(&mut self.waves[wave as usize].stale)
    }

    pub fn arrive(&mut self, wave: u32) {
        for (_, pending) in &self.waves[wave as usize].in_flight[Queue::Shared as usize] {
            if let InFlight::SharedLoad(origin, ranges) = pending {
                self.arriving.extend(ranges.iter().cloned().flatten().map(|byte| (byte.into(), (wave, *origin))));
            }
        }
    }

    pub fn excuse_loads(&mut self) {
        self.exposed.clear();
    }

    pub fn open_barrier(&mut self) {
        self.exposed = std::mem::take(&mut self.arriving);
        self.now += 1;
        let mut all = Clock::default();
        self.waves.iter().for_each(|wave| all.hear(&wave.clock, self.now, &self.model));
        self.waves.iter_mut().for_each(|wave| wave.clock.hear(&all, self.now, &self.model));
        self.land_in_order(self.now);
    }

    /// Where a group's stores keep their order, those before a meeting are ahead of all that any of its waves does next.
    fn land_in_order(&mut self, time: u64) {
        let queues = self.waves.iter().filter(|_| self.model.orders_group).flat_map(|wave| &wave.in_flight);
        for (_, pending) in queues.flatten() {
            if let &InFlight::Store(store) = pending
                && self.writers[store].time <= time
            {
                self.writers[store].land(time);
            }
        }
    }

    /// The stores that may overtake a load of shared memory, since it was in flight at the last barrier. Each comes with
    /// that load's wave and instruction.
    pub fn overtaken(&self, writer: u32, sweep: &Sweep) -> Vec<(Event, u32, Origin)> {
        let overtakes = |event: Event| {
            let (Place::Shared(start), Action::Store { changes: true } | Action::Update) = (event.place, event.action)
            else {
                return None;
            };
            let mut loads = (start..start + u64::from(event.bytes)).filter_map(|byte| self.exposed.get(&byte));
            loads.find(|&&(wave, _)| wave != writer).map(|&(wave, origin)| (event, wave, origin))
        };
        if self.exposed.is_empty() { Vec::new() } else { sweep.events().filter_map(overtakes).collect() }
    }

    pub fn access(&mut self, who: Who, sweep: &Sweep) {
        if !matches!(sweep.model.place, Place::Global(_) | Place::Shared(_)) {
            return;
        }
        // Neighbours that follow each other in one line count as one wide access, of so many bytes for each lane.
        let (bytes, differs) = (sweep.model.bytes, sweep.changes ^ sweep.changes << 1);
        let follows = if sweep.model.atomic || !bytes.is_power_of_two() { 0 } else { sweep.follows & !differs };
        // Shared memory is never stale, so a wave that has heard of the others' stores has nothing to learn there.
        let is_shared = matches!(sweep.model.place, Place::Shared(_));
        let news = if is_shared { self.shared_stores.last_but_for(who.wave) } else { NEVER };
        let wave = &mut self.waves[who.wave as usize];
        match (sweep.model.place, sweep.model.action) {
            (Place::Shared(_), Action::Load) if wave.clock.known.near >= news => {
                let range = |run: Range<usize>| (sweep.offset(run.start), bytes * run.len() as u32);
                let ranges = runs(sweep.lanes & !sweep.repeated_loads(), follows).map(range);
                return wave.load_shared(sweep.model.origin, ranges);
            }
            (Place::Shared(_), Action::Store { .. } | Action::Update) => self.shared_stores.note(who.wave, self.now),
            _ => {}
        }
        // LLVM widens loads of constants, so only their first byte is sure to be wanted.
        let is_constant =
            self.caches(self.waves[who.wave as usize].caches).any(|(_, it)| it.sharers == Sharers::Nobody);
        if sweep.model.action == Action::Update {
            return sweep.events().for_each(|event| {
                if self.waves[who.wave as usize].clock.known.near < news {
                    self.load(who, &event, bytes, is_constant);
                }
                self.store(who, &event);
            });
        }
        for mut run in runs(sweep.lanes & !sweep.repeated_loads(), follows) {
            while !run.is_empty() {
                let in_line = ((LINE_BYTES - 1 - sweep.offset(run.start) % LINE_BYTES) >> bytes.ilog2()) as usize + 1;
                let count = run.len().min(in_line);
                let event = Event { bytes: bytes * count as u32, ..sweep.event(run.start) };
                match event.action {
                    Action::Load => self.load(who, &event, bytes, is_constant),
                    _ => self.store(who, &event),
                }
                run.start += count;
            }
        }
    }

    #[inline(always)]
    fn store(&mut self, who: Who, event: &Event) {
        let (wave, is_global) = (&mut self.waves[who.wave as usize], matches!(event.place, Place::Global(_)));
        if event.action == Action::Update {
            wave.stale.retain(|stale| stale.load.place != event.place || stale.load.atomic);
        }
        let store = wave.store.unwrap_or_else(|| {
            let is_held = wave.caches != 0 && event.action != Action::Update;
            let store = self.writers.add(Store::new(who, event, self.now, is_held));
            match wave.queue {
                Some(queue) => wave.begin(queue, InFlight::Store(self.writers.share(store))),
                None => self.writers[store].land(self.now),
            }
            self.dirty.extend(is_held.then(|| self.writers.share(store)));
            if event.atomic {
                self.released.insert(who.group, self.now);
            }
            store
        });
        wave.store = Some(store);
        let changes = event.action != Action::Store { changes: false };
        self.writers.write(event.place, event.bytes, store, changes && is_global);
    }

    #[inline(always)]
    fn load(&mut self, who: Who, event: &Event, lane_bytes: u32, is_constant: bool) {
        let mut unread =
            event.place.offset()..event.place.offset() + u64::from(if is_constant { 1 } else { event.bytes });
        while let Some((offset, id, matters)) = self.writers.next(matches!(event.place, Place::Shared(_)), &mut unread)
        {
            let store = &self.writers[id];
            let is_own = (store.who.group, store.who.wave) == (who.group, who.wave);
            if is_own && !is_constant {
                continue;
            }
            // A store that cannot be stale, and that the wave has heard of, teaches it nothing.
            if !matters && store.who.group == who.group && self.waves[who.wave as usize].clock.known.near >= store.time
            {
                continue;
            }
            let store = *store;
            let missing = matters.then(|| self.missing(who, event, &store)).flatten();
            let stale = &mut self.waves[who.wave as usize].stale;
            let is_new =
                |_: &Missing| stale.iter().all(|it| (it.load.origin, it.origin) != (event.origin, store.origin));
            let missing = missing.filter(is_new);
            stale.extend(missing.map(|missing| Stale {
                load: event.narrowed(offset, lane_bytes),
                writer: store.who,
                origin: store.origin,
                missing,
            }));
            if !is_own {
                self.acquire(who, event, &store);
            }
        }
        let wave = &mut self.waves[who.wave as usize];
        match event.place {
            Place::Global(address) if wave.caches != 0 && wave.line.replace(address / LINE_BYTES) != wave.line => {
                let Known { near, far } = wave.clock.known;
                let (line, fresh) = (address / LINE_BYTES, || Box::new([Known { near: NEVER, far: NEVER }; _]));
                let page = self.lines.entry((line / PAGE_LINES, wave.caches)).or_insert_with(fresh);
                let least = &mut page[(line % PAGE_LINES) as usize];
                *least = Known { near: least.near.min(near.max(far)), far: least.far.min(far) };
            }
            Place::Shared(offset) if event.action == Action::Load => {
                wave.load_shared(event.origin, [(offset, event.bytes)])
            }
            _ => {}
        }
    }

    fn caches(&self, set: Caches) -> impl Iterator<Item = (usize, Cache)> {
        self.model.caches.iter().copied().enumerate().filter(move |(nth, _)| set >> nth & 1 == 1)
    }

    fn missing(&self, who: Who, load: &Event, store: &Store) -> Option<Missing> {
        let (wave, is_near) = (&self.waves[who.wave as usize], store.who.group == who.group);
        let line = load.place.offset() / LINE_BYTES;
        let page = self.lines.get(&(line / PAGE_LINES, wave.caches));
        let least = page.map(|page| page[(line % PAGE_LINES) as usize]).filter(|least| least.far != NEVER);
        if is_near && store.who.wave == who.wave {
            let is_old = |(nth, _): &(usize, Cache)| least.is_some() && wave.invalidated[*nth] < store.time;
            let old = self.caches(wave.caches).find(is_old).map(|(_, cache)| Missing::Invalidation(cache));
            return if store.landed == NEVER { Some(Missing::Wait) } else { old };
        }
        // Relaxed atomics promise no order, and machine code does not tell them from the others. But one that another
        // group reads must at least leave its cache.
        if load.atomic {
            return (!is_near && store.is_held && store.flushed == NEVER).then_some(Missing::WriteBack);
        }
        let known = wave.clock.known.about(is_near);
        if known <= store.time || !is_near && self.released.get(&store.who.group).is_none_or(|&time| time <= store.time)
        {
            return None;
        }
        let out = match is_near {
            true if self.model.orders_group => store.time,
            _ if store.landed > known => return Some(Missing::Wait),
            false if store.is_held && store.flushed > known => return Some(Missing::WriteBack),
            false if store.is_held => store.flushed,
            _ => store.landed,
        };
        let was_loaded = least.is_some_and(|least| if is_near { least.near } else { least.far } < out);
        let is_old = |(nth, cache): &(usize, Cache)| {
            was_loaded && !(is_near && cache.sharers == Sharers::Group) && wave.clock.fresh[*nth].about(is_near) < out
        };
        self.caches(wave.caches).find(is_old).map(|(_, cache)| Missing::Invalidation(cache))
    }

    /// Lets a wave learn from another's store that it has read, if the two may be atomics.
    fn acquire(&mut self, who: Who, load: &Event, store: &Store) {
        let (index, is_near) = (who.wave as usize, store.who.group == who.group);
        // Atomics look plain in shared memory, and wherever the work-group has nothing to do for their sake.
        let may_look_plain = is_near && (self.model.orders_group || matches!(load.place, Place::Shared(_)));
        if !(load.atomic || store.is_atomic || may_look_plain)
            || self.waves[index].clock.known.about(is_near) >= store.time
        {
            return;
        }
        if is_near {
            let writer = self.waves[store.who.wave as usize].clock;
            self.waves[index].clock.hear(&writer, store.time, &self.model);
            return self.land_in_order(store.time);
        }
        let released = self.released.entry(store.who.group).or_default();
        *released = store.time.max(*released);
        let (wave, known) = (&mut self.waves[index], Known { near: 0, far: store.time });
        wave.clock.known.learn(known);
        match wave.queue {
            Some(queue) => wave.begin(queue, InFlight::Acquire(known)),
            None => wave.clock.settled.learn(known),
        }
    }
}

impl Clock {
    /// Takes on what another wave of the group knew at some time, and its care of the caches that they share.
    fn hear(&mut self, other: &Clock, time: u64, model: &Hierarchy) {
        let heard = Known { near: time, far: other.known.far };
        self.known.learn(heard);
        self.settled.learn(heard);
        for (nth, _) in model.caches.iter().enumerate().filter(|(_, cache)| cache.sharers != Sharers::Wave) {
            self.fresh[nth].learn(other.fresh[nth]);
        }
    }
}

impl Wave {
    /// Notes something that is done when the instruction in hand finishes.
    fn begin(&mut self, queue: Queue, what: InFlight) {
        self.in_flight[queue as usize].push_back((self.issued[queue as usize], what));
    }

    /// Notes that the instruction in hand loads so many bytes at each of some offsets.
    #[inline(always)]
    fn load_shared(&mut self, origin: Origin, pieces: impl IntoIterator<Item = (u64, u32)>) {
        let queue = Queue::Shared as usize;
        if !matches!(self.in_flight[queue].back(), Some((number, InFlight::SharedLoad(..))) if *number == self.issued[queue])
        {
            self.begin(Queue::Shared, InFlight::SharedLoad(origin, smallvec![]));
        }
        let Some((_, InFlight::SharedLoad(_, ranges))) = self.in_flight[queue].back_mut() else { return };
        for (offset, bytes) in pieces {
            match ranges.last_mut() {
                Some(last) if last.end == offset as u32 => last.end += bytes,
                _ => ranges.push(offset as u32..offset as u32 + bytes),
            }
        }
    }
}
