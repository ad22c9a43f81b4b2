//! Flags: words whose atomic stores come one after another, so that a wait can tell which of them ends it.
//!
//! A load of a flag may see the last store that happens before it, or any later one. If a loop goes round again,
//! changing nothing, on each of those values but the last, then in every run it is the last store that ends the loop.
//! That is the only way in which a release is acquired here.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::order::{Message, Trace};
use super::races::{Access, Races};
use super::strength::{Spread, Strength};
use crate::values::scalar::Scalar;

/// The most flags, and values of each, that are remembered. A wait for any other has no answer.
const MOST_FLAGS: usize = 1 << 16;
const MOST_VALUES: usize = 64;

/// By object, offset and size.
pub(super) type Flags = FxHashMap<(u32, usize, usize), Flag>;

#[derive(Default)]
pub(super) struct Flag {
    /// Oldest first, each with its store and how far that is atomic.
    values: VecDeque<(Scalar, Trace, Spread)>,
    message: Message,
}

impl Flag {
    fn ends_with(&self, store: &Trace) -> bool {
        self.values.back().is_some_and(|last| last.1 == *store)
    }
}

fn key(access: &Access) -> (u32, usize, usize) {
    (access.object, access.range.start, access.range.len())
}

impl Races {
    /// The stores to some bytes, if all of them have had the same ones.
    pub(super) fn stores(&mut self, access: &Access) -> Option<Trace> {
        let (mut first, mut are_alike) = (None, true);
        self.shadows.each(access, |_, shadow| are_alike &= *first.get_or_insert(shadow.stores) == shadow.stores);
        first.filter(|_| are_alike)
    }

    /// Follows an atomic store that has been noted. `before` is what was there, with its stores.
    pub(super) fn raise(&mut self, access: &Access, before: (Scalar, Trace), value: &Scalar, strength: &Strength) {
        let store = self.stores(access).filter(|store| store.spread == Spread::Item);
        let has_room = self.flags.len() < MOST_FLAGS || self.flags.contains_key(&key(access));
        let Some(store) = store.filter(|_| has_room) else { return };
        let flag = self.flags.entry(key(access)).or_default();
        if !flag.ends_with(&before.1) {
            flag.values = [(before.0, before.1, Spread::Nobody)].into();
        } else if flag.values.len() == MOST_VALUES {
            flag.values.pop_front();
        }
        flag.values.push_back((value.clone(), store, strength.scope));
        flag.message = self.order.send(&access.actor, access.region, strength);
    }

    /// The values besides the present one that an atomic load could see. It is `None` if that could be anything.
    pub fn older_values(
        &mut self,
        access @ Access { actor, region, .. }: &Access,
        scope: Spread,
    ) -> Option<Vec<Scalar>> {
        let mut races = false;
        self.shadows
            .each(access, |_, shadow| races |= self.order.distance(&shadow.stores, actor, *region) > Spread::Item);
        if self.is_contended(access) {
            return None;
        } else if !races {
            return Some(Vec::new());
        }
        let last = self.stores(access)?;
        let values = &self.flags.get(&key(access)).filter(|flag| flag.ends_with(&last))?.values;
        let first =
            values.iter().rposition(|(_, store, _)| self.order.distance(store, actor, *region) <= Spread::Item)?;
        let is_atomic = values.range(first + 1..).all(|(_, store, reach)| store.reach(actor) <= scope.min(*reach));
        is_atomic.then(|| values.range(first..values.len() - 1).map(|(value, ..)| value.clone()).collect())
    }

    /// Notes the load that ends a wait, and acquires what it may. It says no if hardware might never get there.
    pub fn end_wait(&mut self, access @ Access { actor, region, .. }: &Access, strength: &Strength) -> bool {
        let Some((store, flag)) = self.stores(access).zip(self.flags.get(&key(access))) else { return false };
        if !self.order.receive(actor, &store, &flag.message, strength) {
            return false;
        }
        self.shadows.each(access, |_, shadow| {
            // No store that follows this load can be seen by those that came before the one that it has seen.
            if shadow.loads.time <= store.time {
                shadow.loads = Trace::default();
            }
            self.order.note(&mut shadow.loads, actor, *region);
        });
        true
    }
}
