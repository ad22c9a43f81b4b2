//! Finding the accesses whose outcome depends on the order of work-items.
//!
//! We run work-items in one order, and a GPU in any. So a load that another work-item's store could come before or
//! after gives an unknown value, and so do two stores that differ. [`super::order`] says what cannot. The one racing
//! load with a known value is that which ends a wait for a [flag](super::flags).
//!
//! A load may already have been made when the store that races with it is seen. Then the launch is run once more, with
//! that load marked. Nothing can branch on an unknown value, so the second run makes the same accesses or fewer.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::flags::Flags;
use super::order::{Actor, Order, Trace};
use super::strength::{Spread, Strength};
use crate::Region;

const PAGE: usize = 64;

/// Stores with the same such number give one result in any order. Plain ones have none.
pub type Commutes = u8;
pub const PLAIN: Commutes = 0;

#[derive(Clone, Copy)]
pub struct Atomicity {
    pub commutes: Commutes,
    pub strength: Strength,
}

/// An access to some bytes that others can reach.
#[derive(Clone)]
pub struct Access {
    pub actor: Actor,
    pub object: u32,
    pub region: Region,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Shadow {
    pub loads: Trace,
    pub stores: Trace,
    /// What all stores have in common that are atomic for each of [`SCOPES`]. The last goes back to the start of the
    /// launch, and the others to the group's last barrier.
    common: [Commutes; 3],
}

const SCOPES: [Spread; 3] = [Spread::Wave, Spread::Group, Spread::Launch];

#[derive(Default)]
pub(super) struct Shadows(FxHashMap<(u32, usize), Box<[Shadow; PAGE]>>);

impl Shadows {
    pub fn each(&mut self, Access { object, range, .. }: &Access, mut visit: impl FnMut(usize, &mut Shadow)) {
        for page in range.start / PAGE..range.end.div_ceil(PAGE) {
            let shadows = self.0.entry((*object, page)).or_insert_with(|| Box::new([Shadow::default(); PAGE]));
            (range.start.max(page * PAGE)..range.end.min((page + 1) * PAGE))
                .for_each(|at| visit(at, &mut shadows[at % PAGE]));
        }
    }
}

#[derive(Default)]
pub struct Races {
    /// Whether the order has left some value unknown.
    pub has_mattered: bool,
    pub order: Order,
    pub(super) flags: Flags,
    pub(super) shadows: Shadows,
    /// Bytes that were stored to after a load that this could change: by object, offset and the group's phase, or 0 for
    /// the whole launch. Each has its one storer, if there is only one.
    contended: FxHashMap<(u32, usize, u32), Option<(u32, u16)>>,
}

impl Races {
    /// Whether some load was made too early to be known as racing.
    pub fn needs_second_run(&self) -> bool {
        !self.contended.is_empty()
    }

    pub fn restart(&mut self) {
        (self.order, self.flags, self.shadows) = Default::default();
    }

    /// Forgets an object, which a new work-group has a copy of.
    pub fn forget(&mut self, object: u32, size: usize) {
        (0..size.div_ceil(PAGE)).for_each(|page| _ = self.shadows.0.remove(&(object, page)));
    }

    /// Whether the first run has met a later store that this load could see.
    pub(super) fn is_contended(&self, Access { actor, object, region, range }: &Access) -> bool {
        let is_marked = |key| self.contended.get(&key).is_some_and(|by| *by != Some((actor.group, actor.item)));
        !self.contended.is_empty()
            && range
                .clone()
                .any(|at| is_marked((*object, at, 0)) || is_marked((*object, at, self.order.phase(*region))))
    }

    /// Notes a load, and says whether its value depends on the order.
    pub fn load(&mut self, access @ Access { actor, region, .. }: &Access) -> bool {
        let mut races = self.is_contended(access);
        self.shadows.each(access, |_, shadow| {
            races |= self.order.distance(&shadow.stores, actor, *region) > Spread::Item;
            self.order.note(&mut shadow.loads, actor, *region);
        });
        self.has_mattered |= races;
        races
    }

    /// Notes a store, and says whether another might land after it and leave something else.
    pub fn store(&mut self, access @ Access { actor, object, region, .. }: &Access, atomic: Option<Atomicity>) -> bool {
        let (mut races, order) = (false, &mut self.order);
        let own = SCOPES.map(|scope| atomic.filter(|it| it.strength.scope >= scope).map_or(PLAIN, |it| it.commutes));
        let phase = order.phase(*region);
        self.shadows.each(access, |at, shadow| {
            let [from_loads, from_stores] = [shadow.loads, shadow.stores].map(|it| order.distance(&it, actor, *region));
            if from_loads > Spread::Item {
                let time = if from_loads == Spread::Launch || !order.is_in_phase(actor, *region) { 0 } else { phase };
                let storer = (from_stores <= Spread::Item).then_some((actor.group, actor.item));
                self.contended
                    .entry((*object, at, time))
                    .and_modify(|by| *by = by.filter(|_| *by == storer))
                    .or_insert(storer);
            }
            let ever = shadow.common[2];
            let earlier = match shadow.stores.reach(actor) {
                Spread::Nobody => own,
                Spread::Launch => [ever; 3],
                _ if shadow.stores.time < phase => [own[0], own[1], ever],
                _ => shadow.common,
            };
            shadow.common = std::array::from_fn(|nth| if earlier[nth] == own[nth] { own[nth] } else { PLAIN });
            races |= SCOPES.iter().zip(shadow.common).any(|(&scope, common)| scope == from_stores && common == PLAIN);
            order.note(&mut shadow.stores, actor, *region);
        });
        races
    }
}
