//! The half of the `waits` check that spans waves: a shared store that is still in flight when its wave arrives at a
//! barrier, and that another wave reads before the next one.

use rustc_hash::FxHashMap;
use wavecheck_ir::Origin;

use super::{Action, Event};
use crate::access::Place;

/// No hardware counter goes higher, so an older store has landed.
const MOST_IN_FLIGHT: usize = 64;

#[derive(Default)]
pub(super) struct InFlight {
    /// By wave.
    issued: FxHashMap<u32, Vec<Store>>,
    /// The bytes of stores that were in flight when their waves arrived at the barrier that is not yet open.
    arriving: FxHashMap<u64, (u32, Origin)>,
    /// The same, for the barrier that opened last.
    exposed: FxHashMap<u64, (u32, Origin)>,
}

pub(super) struct Store {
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
        let stores = self.issued.entry(store.wave).or_default();
        if stores.len() == MOST_IN_FLIGHT {
            stores.remove(0);
        }
        stores.push(store);
    }

    pub fn land(&mut self, wave: u32, ticket: u32) {
        self.issued.entry(wave).and_modify(|stores| stores.retain(|store| store.ticket > ticket));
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

    pub fn has_exposed_stores(&self) -> bool {
        !self.exposed.is_empty()
    }

    /// The wave and the store that this access by `reader` may overtake.
    pub fn conflict(&self, reader: u32, event: &Event) -> Option<(u32, Origin)> {
        let (Place::Shared(offset), Action::Load, true) = (event.place, event.action, self.has_exposed_stores()) else {
            return None;
        };
        (offset..offset + u64::from(event.bytes))
            .filter_map(|byte| self.exposed.get(&byte).copied())
            .find(|&(wave, _)| wave != reader)
    }
}
