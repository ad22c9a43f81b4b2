//! The half of the `waits` check that spans waves: a shared store that is still in flight when its wave arrives at a
//! barrier, and that another wave reads before the next one. The top two bits of a store's ticket name its queue. In any
//! but the first, even the reads of its own wave may overtake it.

use rustc_hash::FxHashMap;
use wavecheck_ir::Origin;

use crate::event::{Action, Event, Place};

/// No hardware counter goes higher, so an older store has landed.
const MOST_IN_FLIGHT: usize = 64;

const QUEUE: u32 = 3 << 30;
/// The first ticket of the second queue.
const UNORDERED: u32 = 1 << 30;

#[derive(Default)]
pub(crate) struct InFlight {
    /// By wave.
    issued: FxHashMap<u32, Vec<Store>>,
    /// How many of those are in the unordered queues.
    unordered: usize,
    /// The bytes of stores that were in flight when their waves arrived at the barrier that is not yet open.
    arriving: FxHashMap<u64, (u32, Origin)>,
    /// The same, for the barrier that opened last.
    exposed: FxHashMap<u64, (u32, Origin)>,
}

pub(crate) struct Store {
    pub wave: u32,
    pub ticket: u32,
    pub origin: Origin,
    pub offsets: Vec<u64>,
    pub bytes: u32,
}

impl InFlight {
    pub fn clear(&mut self) {
        if !self.issued.is_empty() {
            *self = InFlight::default();
        }
    }

    pub fn issue(&mut self, store: Store) {
        self.unordered += usize::from(store.ticket >= UNORDERED);
        let stores = self.issued.entry(store.wave).or_default();
        stores.push(store);
        if stores.len() > MOST_IN_FLIGHT {
            self.unordered -= usize::from(stores.remove(0).ticket >= UNORDERED);
        }
    }

    pub fn land(&mut self, wave: u32, ticket: u32) {
        let Some(stores) = self.issued.get_mut(&wave) else { return };
        let landed = stores.extract_if(.., |store| (ticket & QUEUE..=ticket).contains(&store.ticket)).count();
        self.unordered -= if ticket >= UNORDERED { landed } else { 0 };
    }

    pub fn arrive(&mut self, wave: u32) {
        for store in self.issued.get(&wave).into_iter().flatten() {
            let bytes = store.offsets.iter().flat_map(|&offset| offset..offset.saturating_add(store.bytes.into()));
            self.arriving.extend(bytes.map(|byte| (byte, (wave, store.origin))));
        }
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

    /// The wave and the store that this access by `reader` may overtake.
    pub fn conflict(&self, reader: u32, event: &Event) -> Option<(u32, Origin)> {
        let (Place::Shared(offset), Action::Load | Action::Update) = (event.place, event.action) else { return None };
        let end = offset + u64::from(event.bytes);
        let overlaps =
            |store: &&Store| store.offsets.iter().any(|&at| at < end && offset < at.saturating_add(store.bytes.into()));
        let own = self.issued.get(&reader).filter(|_| self.unordered != 0).into_iter().flatten();
        let own = own.filter(|store| store.ticket >= UNORDERED).filter(overlaps).map(|store| (reader, store.origin));
        let others =
            (offset..end).filter(|_| !self.exposed.is_empty()).filter_map(|byte| self.exposed.get(&byte).copied());
        others.filter(|&(wave, _)| wave != reader).chain(own).next()
    }
}
