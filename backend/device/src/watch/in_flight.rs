//! The half of the `waits` check that spans waves: a shared store that is still in flight when its wave arrives at a
//! barrier, and that another wave reads before the next one. The top two bits of a store's ticket name its queue. In any
//! but the first, even the reads of its own wave may overtake it.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavecheck_ir::Origin;

use crate::event::{Action, Event, Place, Sweep};

/// No hardware counter goes higher, so an older store has landed.
const MOST_IN_FLIGHT: usize = 64;

const QUEUE: u32 = 3 << 30;
/// The first ticket of the second queue.
const UNORDERED: u32 = 1 << 30;

#[derive(Default)]
pub(crate) struct InFlight {
    /// By wave.
    issued: FxHashMap<u32, Vec<Rc<Store>>>,
    /// How many of those are in the unordered queues.
    unordered: usize,
    /// The stores that were in flight when their waves arrived at the barrier that is not yet open.
    arriving: Vec<Rc<Store>>,
    /// The same, for the barrier that opened last.
    exposed: Vec<Rc<Store>>,
}

pub(crate) struct Store {
    wave: u32,
    ticket: u32,
    origin: Origin,
    /// In order.
    offsets: Vec<u64>,
    bytes: u64,
}

impl Store {
    pub fn new(wave: u32, ticket: u32, origin: Origin, mut offsets: Vec<u64>, bytes: u32) -> Store {
        offsets.sort_unstable();
        Store { wave, ticket, origin, offsets, bytes: bytes.into() }
    }

    fn overlaps(&self, bytes: &Range<u64>) -> bool {
        let is_before = |offset: &u64| offset.saturating_add(self.bytes) <= bytes.start;
        let starts_in_time = |nth: usize| self.offsets.get(nth).is_some_and(|&offset| offset < bytes.end);
        // Most lie wholly to one side.
        starts_in_time(0)
            && !self.offsets.last().is_some_and(is_before)
            && starts_in_time(self.offsets.partition_point(is_before))
    }
}

impl InFlight {
    pub fn clear(&mut self) {
        if !self.is_idle() {
            *self = InFlight::default();
        }
    }

    pub fn issue(&mut self, store: Store) {
        self.unordered += usize::from(store.ticket >= UNORDERED);
        let stores = self.issued.entry(store.wave).or_default();
        stores.push(Rc::new(store));
        if stores.len() > MOST_IN_FLIGHT {
            self.unordered -= usize::from(stores.remove(0).ticket >= UNORDERED);
        }
    }

    pub fn land(&mut self, wave: u32, ticket: u32) {
        let Some(stores) = self.issued.get_mut(&wave) else { return };
        let landed = stores.extract_if(.., |store| (ticket & QUEUE..=ticket).contains(&store.ticket)).count();
        self.unordered -= if ticket >= UNORDERED { landed } else { 0 };
    }

    /// Whether no store has been issued in this work-group.
    pub fn is_idle(&self) -> bool {
        self.issued.is_empty()
    }

    pub fn arrive(&mut self, wave: u32) {
        self.arriving.extend(self.issued.get(&wave).into_iter().flatten().cloned());
    }

    pub fn open(&mut self) {
        self.exposed = std::mem::take(&mut self.arriving);
    }

    pub fn excuse(&mut self) {
        self.exposed.clear();
    }

    /// Whether a read could overtake any store.
    pub fn has_exposed_stores(&self) -> bool {
        !self.exposed.is_empty() || self.unordered != 0
    }

    /// The accesses by `reader` that may overtake a store, each with that store's wave and origin.
    pub fn conflicts(&self, reader: u32, sweep: &Sweep) -> Vec<(Event, u32, Origin)> {
        let (Place::Shared(lowest), Action::Load | Action::Update) = (sweep.model.place, sweep.model.action) else {
            return Vec::new();
        };
        let (bytes, reach) = (u64::from(sweep.model.bytes), sweep.reach());
        let own = self.issued.get(&reader).filter(|_| self.unordered != 0).into_iter().flatten();
        let stores = (self.exposed.iter().rev().filter(|store| store.wave != reader))
            .chain(own.filter(|store| store.ticket >= UNORDERED));
        let near = Vec::from_iter(stores.filter(|store| store.overlaps(&(lowest..lowest + reach + bytes))));
        let conflict = |event: Event| {
            let store =
                near.iter().find(|store| store.overlaps(&(event.place.offset()..event.place.offset() + bytes)))?;
            Some((event, store.wave, store.origin))
        };
        if near.is_empty() { Vec::new() } else { sweep.events().filter_map(conflict).collect() }
    }
}
