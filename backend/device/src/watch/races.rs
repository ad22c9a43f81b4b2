//! The `races` check: two agents access the same bytes, one of them writes, and nothing orders them.
//!
//! An agent is a wave in machine code, and a work-item otherwise. Groups run one after another on one thread, so a
//! single clock stamps every access. An earlier access is ordered before a later one if:
//!
//! * one agent made both, or a barrier of their group (or a fence of their wave) came between; or
//! * the first agent has *released* since, by an atomic write, and the second has *acquired* a time no earlier than
//!   that, by reading atomically what was written then. A barrier shares both among a group.
//!
//! The second rule takes every atomic to order, whatever its address and its memory order. So it can miss a race, but
//! it never calls correct synchronisation one, and it needs no vector clocks.

use rustc_hash::FxHashMap;
use wavecheck_ir::Origin;

use crate::event::{Action, Event, Place, Who};

const PAGE_BYTES: u64 = 256;

pub(crate) struct Races {
    order: Order,
    global: FxHashMap<u64, Page>,
    shared: FxHashMap<u64, Page>,
}

pub(crate) struct Race {
    pub who: Who,
    pub origin: Origin,
    pub wrote: bool,
    /// Who that is, seen from the later access.
    pub rival: &'static str,
}

/// A cell for each word, until an access of part of a word splits it into a cell for each byte.
struct Page(Vec<Cell>);

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    /// The latest read, and one by another agent that is not ordered before it.
    reads: [Stamp; 2],
}

#[derive(Clone, Copy, Default)]
struct Stamp {
    /// Zero for no access.
    time: u64,
    origin: Origin,
    group: u32,
    wave: u16,
    lane: u8,
    atomic: bool,
}

type Agent = (u32, u16, u8);

struct Order {
    lockstep: bool,
    now: u64,
    last_barrier: u64,
    /// By wave.
    last_fence: Vec<u64>,
    /// For the group's agents since the last barrier, and for all of them before it.
    acquired: FxHashMap<Agent, u64>,
    group_acquired: u64,
    /// Sorted times.
    releases: FxHashMap<Agent, Vec<u64>>,
    /// For each group, its releases that follow a barrier or a fence: the time of that, then of the release.
    joint_releases: FxHashMap<u32, Vec<(u64, u64)>>,
    /// When each of the group's agents last made a plain access, which is what a release has to cover.
    last_plain: Vec<u64>,
}

impl Races {
    pub fn new(lockstep: bool, waves: usize) -> Races {
        let order = Order {
            lockstep,
            now: 0,
            last_barrier: 0,
            last_fence: vec![0; waves],
            acquired: FxHashMap::default(),
            group_acquired: 0,
            releases: FxHashMap::default(),
            joint_releases: FxHashMap::default(),
            last_plain: vec![0; waves * 64],
        };
        Races { order, global: FxHashMap::default(), shared: FxHashMap::default() }
    }

    pub fn start_group(&mut self) {
        self.shared.clear();
        self.order.acquired.clear();
        self.order.last_fence.fill(0);
        self.order.last_plain.fill(0);
        (self.order.last_barrier, self.order.group_acquired) = (0, 0);
    }

    pub fn barrier(&mut self) {
        let order = &mut self.order;
        order.last_barrier = order.now;
        order.group_acquired = order.acquired.drain().fold(order.group_acquired, |latest, (_, time)| latest.max(time));
    }

    pub fn order_lanes(&mut self, wave: u32) {
        let order = &mut self.order;
        if !order.lockstep {
            order.last_fence[wave as usize] = order.now;
            let lanes = order.acquired.iter().filter(|(agent, _)| u32::from(agent.1) == wave);
            if let Some((&(group, wave, _), &latest)) = lanes.max_by_key(|&(_, &time)| time) {
                order.acquired.extend((0..64).map(|lane| ((group, wave, lane), latest)));
            }
        }
    }

    pub fn access(&mut self, who: Who, event: &Event) -> Option<Race> {
        let (pages, start) = match event.place {
            Place::Global(address) => (&mut self.global, address),
            Place::Shared(offset) => (&mut self.shared, offset),
            Place::Private(_) | Place::Scratch(_) => return None,
        };
        let order = &mut self.order;
        order.now += 1;
        let (group, wave, lane) = (who.group as u32, who.wave as u16, who.lane as u8);
        let stamp = Stamp { time: order.now, origin: event.origin, group, wave, lane, atomic: event.atomic };
        let (end, mut at, mut race) = (start + u64::from(event.bytes), start, None);
        while at < end {
            let stop = end.min((at / PAGE_BYTES + 1) * PAGE_BYTES);
            let page =
                pages.entry(at / PAGE_BYTES).or_insert_with(|| Page(vec![Cell::default(); PAGE_BYTES as usize / 4]));
            for cell in page.cells((at % PAGE_BYTES) as usize, (stop - at) as usize) {
                race = race.or(order.visit(cell, &stamp, event.action));
            }
            at = stop;
        }
        if !event.atomic {
            let agent = order.agent(&stamp);
            order.last_plain[usize::from(agent.1) * 64 + usize::from(agent.2)] = stamp.time;
        } else if event.action != Action::Load {
            order.release(&stamp);
        }
        race.map(|(other, wrote)| Race {
            who: Who { group: other.group.into(), wave: other.wave.into(), lane: other.lane.into() },
            origin: other.origin,
            wrote,
            rival: match other.group == group {
                false => "another work-group",
                true if order.lockstep => "another wave",
                true => "another work-item",
            },
        })
    }
}

impl Page {
    fn cells(&mut self, offset: usize, bytes: usize) -> &mut [Cell] {
        if self.0.len() < PAGE_BYTES as usize {
            if (offset | bytes).is_multiple_of(4) {
                return &mut self.0[offset / 4..(offset + bytes) / 4];
            }
            self.0 = self.0.iter().flat_map(|&cell| [cell; 4]).collect();
        }
        &mut self.0[offset..offset + bytes]
    }
}

impl Order {
    /// Records an access, and returns an earlier one that it races with, and whether that one wrote.
    fn visit(&mut self, cell: &mut Cell, access: &Stamp, action: Action) -> Option<(Stamp, bool)> {
        let write = cell.write;
        // In machine code an atomic load or store may look plain, so one atomic side is enough to synchronise.
        let is_atomic_pair =
            |other: &Stamp| if self.lockstep { other.atomic | access.atomic } else { other.atomic & access.atomic };
        let synchronises = write.time != 0 && is_atomic_pair(&write);
        let races = |other: &Stamp| !is_atomic_pair(other) && !self.precedes(other, access);
        // Writing what is there already changes nothing, whichever write comes first.
        let is_repeat = action == Action::Store { changes: false };
        let mut race = (!is_repeat && races(&write)).then_some((write, true));
        if action == Action::Load {
            if !self.precedes(&cell.reads[0], access) {
                cell.reads[1] = cell.reads[0];
            }
            cell.reads[0] = *access;
        } else {
            race = race.or(cell.reads.into_iter().find(races).map(|read| (read, false)));
            cell.write = *access;
        }
        if synchronises && !matches!(action, Action::Store { .. }) {
            if !write.atomic {
                self.release_earlier(&write);
            }
            let acquired = self.acquired.entry(self.agent(access)).or_default();
            *acquired = write.time.max(*acquired);
        }
        race
    }

    fn precedes(&self, earlier: &Stamp, later: &Stamp) -> bool {
        let is_group = earlier.group == later.group;
        if earlier.time == 0
            || self.agent(earlier) == self.agent(later)
            || is_group && earlier.time <= self.last_barrier
            || is_group && earlier.wave == later.wave && earlier.time <= self.last_fence[usize::from(later.wave)]
        {
            return true;
        }
        let acquired = self.acquired.get(&self.agent(later)).map_or(0, |&time| time).max(self.group_acquired);
        if acquired < earlier.time {
            return false;
        }
        let own = self
            .releases
            .get(&self.agent(earlier))
            .and_then(|times| times.get(times.partition_point(|&time| time < earlier.time)));
        let joint = self
            .joint_releases
            .get(&earlier.group)
            .and_then(|pairs| pairs.get(pairs.partition_point(|pair| pair.0 < earlier.time)));
        earlier.atomic || own.is_some_and(|&time| time <= acquired) || joint.is_some_and(|pair| pair.1 <= acquired)
    }

    /// Records a release by the running agent, unless an earlier one covers all that it does.
    fn release(&mut self, write: &Stamp) {
        let agent = self.agent(write);
        if std::mem::take(&mut self.last_plain[usize::from(agent.1) * 64 + usize::from(agent.2)]) != 0 {
            self.releases.entry(agent).or_default().push(write.time);
        }
        let met = self.last_barrier.max(self.last_fence[usize::from(write.wave)]);
        if met != 0 {
            let pairs = self.joint_releases.entry(write.group).or_default();
            if pairs.last().is_none_or(|pair| pair.0 < met) {
                pairs.push((met, write.time));
            }
        }
    }

    /// Takes a plain store, which has now been read atomically, to have been a release by its whole group.
    fn release_earlier(&mut self, write: &Stamp) {
        let pairs = self.joint_releases.entry(write.group).or_default();
        if let Err(index) = pairs.binary_search(&(write.time, write.time)) {
            pairs.insert(index, (write.time, write.time));
        }
    }

    fn agent(&self, stamp: &Stamp) -> Agent {
        (stamp.group, stamp.wave, if self.lockstep { 0 } else { stamp.lane })
    }
}
