//! Finding the accesses whose outcome depends on the order of work-items.
//!
//! We run work-items in one order, and a GPU in any. So a load that another work-item's store could come before or
//! after gives an unknown value, and so do two stores that differ. Only barriers order work-items here: a flag that is
//! passed through atomics is unknown too, and branching on it ends the run as undecided.
//!
//! A load may already have been made when the store that races with it is seen. Then the launch is run once more, with
//! that load marked. Nothing can branch on an unknown value, so the second run makes the same accesses or fewer.

use std::ops::Range;

use rustc_hash::FxHashMap;

const PAGE: usize = 64;

/// A work-item, and the barriers that it has passed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Actor {
    pub group: u32,
    pub wave: u16,
    pub item: u16,
    /// Each barrier of the launch has a later time than the one before it. They start at 1.
    pub group_time: u32,
    pub wave_time: u32,
}

/// Stores with the same such number give one result in any order. Plain ones have none.
pub type Commutes = u8;
pub const PLAIN: Commutes = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    Nobody,
    Item,
    Wave,
    Group,
    Launch,
}

/// The accesses to a byte that may still race: the last, and how far apart those who made them are.
#[derive(Clone, Copy, Default)]
struct Trace {
    group: u32,
    time: u32,
    item: u16,
    wave: u8,
    spread: Spread,
}

impl Trace {
    /// How far `actor` is from the accesses that no barrier has put before its own.
    fn distance(&self, actor: &Actor) -> Spread {
        let between = match self.spread {
            Spread::Nobody => return Spread::Nobody,
            _ if self.group != actor.group => Spread::Launch,
            _ if u16::from(self.wave) != actor.wave => Spread::Group,
            _ if self.item != actor.item => Spread::Wave,
            _ => Spread::Item,
        };
        match between.max(self.spread) {
            Spread::Item | Spread::Wave | Spread::Group if self.time < actor.group_time => Spread::Nobody,
            // Other waves must still see that this one has been here.
            Spread::Wave if self.time < actor.wave_time => Spread::Item,
            distance => distance,
        }
    }

    fn note(&mut self, actor: &Actor) {
        let spread = self.distance(actor).max(Spread::Item);
        *self = Trace { group: actor.group, time: actor.wave_time, item: actor.item, wave: actor.wave as u8, spread };
    }
}

#[derive(Clone, Copy, Default)]
struct Shadow {
    loads: Trace,
    stores: Trace,
    /// What all stores have in common, since the group's last barrier and since the launch began.
    lately: Commutes,
    ever: Commutes,
}

#[derive(Default)]
pub struct Races {
    /// Whether the order has left some value unknown.
    pub has_mattered: bool,
    pages: FxHashMap<(u32, usize), Box<[Shadow; PAGE]>>,
    /// Bytes that were stored to after a load that this could change: by object, offset and the time of the group's
    /// last barrier, or 0 for the whole launch. Each has its one storer, if there is only one.
    contended: FxHashMap<(u32, usize, u32), Option<(u32, u16)>>,
}

impl Races {
    /// Whether some load was made too early to be known as racing.
    pub fn needs_second_run(&self) -> bool {
        !self.contended.is_empty()
    }

    pub fn restart(&mut self) {
        self.pages.clear();
    }

    /// Forgets an object, which a new work-group has a copy of.
    pub fn forget(&mut self, object: u32, size: usize) {
        (0..size.div_ceil(PAGE)).for_each(|page| _ = self.pages.remove(&(object, page)));
    }

    fn each(
        pages: &mut FxHashMap<(u32, usize), Box<[Shadow; PAGE]>>,
        object: u32,
        range: Range<usize>,
        mut visit: impl FnMut(usize, &mut Shadow),
    ) {
        for page in range.start / PAGE..range.end.div_ceil(PAGE) {
            let shadows = pages.entry((object, page)).or_insert_with(|| Box::new([Shadow::default(); PAGE]));
            (range.start.max(page * PAGE)..range.end.min((page + 1) * PAGE))
                .for_each(|at| visit(at, &mut shadows[at % PAGE]));
        }
    }

    /// Notes a load, and says whether its value depends on the order.
    pub fn load(&mut self, actor: &Actor, object: u32, range: Range<usize>) -> bool {
        let mut races = false;
        Races::each(&mut self.pages, object, range, |at, shadow| {
            let is_marked =
                |time| self.contended.get(&(object, at, time)).is_some_and(|by| *by != Some((actor.group, actor.item)));
            races |= shadow.stores.distance(actor) > Spread::Item
                || !self.contended.is_empty() && (is_marked(0) || is_marked(actor.group_time));
            shadow.loads.note(actor);
        });
        self.has_mattered |= races;
        races
    }

    /// Notes a store, and says whether another might land after it and leave something else.
    pub fn store(&mut self, actor: &Actor, object: u32, range: Range<usize>, commutes: Commutes) -> bool {
        let mut races = false;
        Races::each(&mut self.pages, object, range, |at, shadow| {
            let (from_loads, from_stores) = (shadow.loads.distance(actor), shadow.stores.distance(actor));
            if from_loads > Spread::Item {
                let time = if from_loads == Spread::Launch { 0 } else { actor.group_time };
                let storer = (from_stores <= Spread::Item).then_some((actor.group, actor.item));
                self.contended
                    .entry((object, at, time))
                    .and_modify(|by| *by = by.filter(|_| *by == storer))
                    .or_insert(storer);
            }
            let shared = |earlier, is_first| if is_first || earlier == commutes { commutes } else { PLAIN };
            shadow.ever = shared(shadow.ever, shadow.stores.spread == Spread::Nobody);
            shadow.lately = shared(shadow.lately, from_stores == Spread::Nobody);
            races |= from_stores > Spread::Item
                && PLAIN == if from_stores == Spread::Launch { shadow.ever } else { shadow.lately };
            shadow.stores.note(actor);
        });
        races
    }
}
