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

use super::shadow::{Cell, Mark, Shadow, Stamp};
use crate::event::{Action, Event, Place, Who};
use crate::limits;

/// The most pieces of memory for which racing loads are remembered.
const MOST_RACING_LOADS: usize = 1 << 20;

pub(crate) struct Races {
    order: Order,
    shadow: Shadow,
    /// The last access, unless a barrier or a fence has come since.
    last: Option<Stamp>,
    pub loads: RacingLoads,
}

pub(crate) struct Race {
    pub who: Who,
    pub origin: Origin,
    pub wrote: bool,
    /// Who that is, seen from the later access.
    pub rival: &'static str,
}

/// The loads that raced. A cell keeps only two reads, so one stands for all runs of its instruction on the same word
/// that the write cannot tell apart from it.
#[derive(Default)]
pub(crate) struct RacingLoads {
    /// For an instruction, a word, and the group and its count of barriers if the write is that group's too: the bytes
    /// of the word, and the writer.
    words: FxHashMap<(Origin, Place, Option<Phase>), (u8, Agent)>,
    /// Set if there were too many to remember.
    pub is_partial: bool,
    lockstep: bool,
}

/// A work-group, and how many barriers it has passed.
pub(crate) type Phase = (u32, u32);

impl RacingLoads {
    fn insert(&mut self, load: &Stamp, write: &Stamp, place: Place, bytes: u64, barriers: u32) {
        self.is_partial |= self.words.len() >= MOST_RACING_LOADS;
        if !self.is_partial {
            let (word, phase) = (word_of(place), (load.group == write.group).then_some((load.group, barriers)));
            let entry = self.words.entry((load.origin, word, phase)).or_insert((0, agent(write, self.lockstep)));
            entry.0 |= ((1 << bytes) - 1) << (place.offset() % 4);
        }
    }

    /// Whether a load of the byte at `place` is one of them.
    pub fn contains(&self, origin: Origin, place: Place, who: Who, barriers: u32) -> bool {
        let loader = (who.group as u32, who.wave as u16, if self.lockstep { 0 } else { who.lane as u8 });
        let writer = |phase| {
            let &(bytes, writer) = self.words.get(&(origin, word_of(place), phase))?;
            (bytes >> (place.offset() % 4) & 1 != 0).then_some(writer)
        };
        writer(Some((loader.0, barriers))).is_some_and(|it| it != loader)
            || writer(None).is_some_and(|it| it.0 != loader.0)
    }
}

fn word_of(place: Place) -> Place {
    place.after((place.offset() % 4).wrapping_neg())
}

fn agent(stamp: &Stamp, lockstep: bool) -> Agent {
    (stamp.group, stamp.wave, if lockstep { 0 } else { stamp.lane })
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
        Races { order, shadow: Shadow::new(), last: None, loads: RacingLoads { lockstep, ..RacingLoads::default() } }
    }

    pub fn is_too_large(&self) -> bool {
        self.shadow.exceeds(limits::race_bytes())
    }

    pub fn start_group(&mut self) {
        self.shadow.forget_shared();
        self.order.acquired.clear();
        self.order.last_fence.fill(0);
        self.order.last_plain.fill(0);
        (self.order.last_barrier, self.order.group_acquired) = (0, 0);
    }

    pub fn barrier(&mut self) {
        self.last = None;
        let order = &mut self.order;
        order.last_barrier = order.now;
        order.group_acquired = order.acquired.drain().fold(order.group_acquired, |latest, (_, time)| latest.max(time));
    }

    pub fn order_lanes(&mut self, wave: u32) {
        self.last = None;
        let order = &mut self.order;
        if !order.lockstep {
            order.last_fence[wave as usize] = order.now;
            let lanes = order.acquired.iter().filter(|(agent, _)| u32::from(agent.1) == wave);
            if let Some((&(group, wave, _), &latest)) = lanes.max_by_key(|&(_, &time)| time) {
                order.acquired.extend((0..64).map(|lane| ((group, wave, lane), latest)));
            }
        }
    }

    /// Gives the races of an access. Its group has passed so many `barriers`.
    pub fn access(&mut self, who: Who, event: &Event, barriers: u32) -> Vec<Race> {
        let (Place::Global(start) | Place::Shared(start)) = event.place else { return Vec::new() };
        let (order, loads) = (&mut self.order, &mut self.loads);
        let (group, wave, lane) = (who.group as u32, who.wave as u16, who.lane as u8);
        // The lanes of one run of an instruction have one time.
        let is_same_run = |last: Stamp| {
            (last.origin, last.group, last.wave, last.atomic) == (event.origin, group, wave, event.atomic)
                && last.lane < lane
        };
        order.now += u64::from(!self.last.is_some_and(is_same_run));
        let stamp = Stamp { time: order.now, origin: event.origin, group, wave, lane, atomic: event.atomic };
        self.last = Some(stamp);
        let (mark, mut rivals) = (self.shadow.mark(&stamp), Vec::new());
        let is_shared = matches!(event.place, Place::Shared(_));
        self.shadow.update(is_shared, start..start + u64::from(event.bytes), |cell, bytes, read| {
            for (index, rival) in order.visit(cell, read, mark, event.action).into_iter().enumerate() {
                let Some(rival) = rival else { continue };
                let (place, length) = (event.place.after(bytes.start - start), bytes.end - bytes.start);
                match (index, event.action) {
                    (0, Action::Load) => loads.insert(&stamp, &rival, place, length, barriers),
                    (0, _) => {}
                    _ => loads.insert(&rival, &stamp, place, length, barriers),
                }
                rivals.push((rival, index == 0));
            }
        });
        if !event.atomic {
            let agent = order.agent(&stamp);
            order.last_plain[usize::from(agent.1) * 64 + usize::from(agent.2)] = stamp.time;
        } else if event.action != Action::Load {
            order.release(&stamp);
        }
        let race = |(other, wrote): (Stamp, bool)| Race {
            who: Who { group: other.group.into(), wave: other.wave.into(), lane: other.lane.into() },
            origin: other.origin,
            wrote,
            rival: match other.group == group {
                false => "another work-group",
                true if order.lockstep => "another wave",
                true => "another work-item",
            },
        };
        // Two reads are both given, since either may turn out to be unused. Nothing excuses a write.
        if let Some(&write) = rivals.iter().find(|(_, wrote)| *wrote) {
            return vec![race(write)];
        }
        rivals.into_iter().map(race).collect()
    }
}

impl Order {
    /// Records an access, and returns those of the cell's that it races with.
    fn visit(
        &mut self,
        cell: &mut Cell,
        stamp: &dyn Fn(Mark) -> Stamp,
        mark: Mark,
        action: Action,
    ) -> [Option<Stamp>; 3] {
        let (access, [write, latest, other]) = (&stamp(mark), cell.map(stamp));
        // In machine code an atomic load or store may look plain, so one atomic side is enough to synchronise.
        let is_atomic_pair =
            |other: &Stamp| if self.lockstep { other.atomic | access.atomic } else { other.atomic & access.atomic };
        let synchronises = write.time != 0 && is_atomic_pair(&write);
        let races = |other: &Stamp| !is_atomic_pair(other) && !self.precedes(other, access);
        // Writing what is there already changes nothing, whichever write comes first.
        let is_repeat = action == Action::Store { changes: false };
        let mut rivals = [(!is_repeat && races(&write)).then_some(write), None, None];
        if action == Action::Load {
            if !self.precedes(&latest, access) {
                cell[2] = cell[1];
            }
            cell[1] = mark;
        } else {
            (rivals[1], rivals[2]) = (Some(latest).filter(races), Some(other).filter(races));
            cell[0] = mark;
        }
        if synchronises && !matches!(action, Action::Store { .. }) {
            if !write.atomic {
                self.release_earlier(&write);
            }
            let acquired = self.acquired.entry(self.agent(access)).or_default();
            *acquired = write.time.max(*acquired);
        }
        rivals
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
        agent(stamp, self.lockstep)
    }
}
