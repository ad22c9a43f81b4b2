//! The `races` check: two agents access the same bytes, one of them writes, and nothing orders them.
//!
//! [`super::precedence`] says what does.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavecheck_ir::{Fence, Origin};

use super::precedence::{Agent, Precedence, agent};
use super::shadow::{Cell, Judge, Mark, Records, Relation, Shadow, Stamp};
use crate::event::{Action, Event, Place, Sweep, Who};
use crate::limits;

/// The most pieces of memory for which racing loads are remembered.
const MOST_RACING_LOADS: usize = 1 << 20;

pub(crate) struct Races {
    order: Precedence,
    shadow: Shadow,
    /// The last access, unless a barrier or a fence has come since.
    last: Option<Stamp>,
    pub loads: RacingLoads,
}

/// An access, and an earlier one that it races with.
#[derive(Clone, Copy)]
pub(crate) struct Race {
    pub event: Event,
    pub who: Who,
    pub origin: Origin,
    pub wrote: bool,
    /// Who that is, seen from the later access.
    pub rival: &'static str,
}

impl Race {
    fn new(event: Event, other: Stamp, wrote: bool, group: u32, lockstep: bool) -> Race {
        let who = Who { group: other.group.into(), wave: other.wave.into(), lane: other.lane.into() };
        let rival = match other.group == group {
            false => "another work-group",
            true if lockstep => "another wave",
            true => "another work-item",
        };
        Race { event, who, origin: other.origin, wrote, rival }
    }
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

impl Races {
    pub fn new(lockstep: bool, needs_fences: bool, waves: usize) -> Races {
        let order = Precedence::new(lockstep, needs_fences, waves);
        Races { order, shadow: Shadow::new(), last: None, loads: RacingLoads { lockstep, ..RacingLoads::default() } }
    }

    pub fn is_too_large(&self) -> bool {
        self.shadow.exceeds(limits::race_bytes())
    }

    pub fn start_group(&mut self) {
        self.shadow.start_group();
        self.order.start_group();
    }

    pub fn barrier(&mut self) {
        self.last = None;
        self.order.barrier();
    }

    pub fn order_lanes(&mut self, wave: u32) {
        self.last = None;
        self.order.order_lanes(wave as u16);
    }

    pub fn fence(&mut self, who: Who, fence: Fence) {
        self.last = None;
        self.order.fence(who.wave as u16, fence);
    }

    /// Gives the races of a wave's accesses, in the order of its lanes. Its group has passed so many `barriers`.
    pub fn access(&mut self, who: Who, sweep: &Sweep, barriers: u32) -> Vec<Race> {
        let Event { origin, atomic, place: place @ (Place::Global(_) | Place::Shared(_)), action, .. } = sweep.model
        else {
            return Vec::new();
        };
        let (order, loads, is_shared) = (&mut self.order, &mut self.loads, matches!(place, Place::Shared(_)));
        let (group, wave) = (who.group as u32, who.wave as u16);
        // The lanes of one run of an instruction have one time, even if they are shown one by one.
        let is_same_run = |last: Stamp| {
            (last.origin, last.group, last.wave, last.atomic) == (origin, group, wave, atomic)
                && u32::from(last.lane) < sweep.lanes.trailing_zeros()
        };
        order.now += u64::from(!self.last.is_some_and(is_same_run));
        let stamp = Stamp { time: order.now, origin, group, wave, lane: sweep.lanes.ilog2() as u8, atomic };
        self.last = Some(stamp);
        // A cell keeps one read of each of two agents, so further lanes that load the same add nothing.
        let mut repeats = sweep.repeated_loads();
        if !order.lockstep {
            repeats &= if order.has_acquired() || atomic { 0 } else { repeats << 1 };
        }
        let known = [(Mark::MAX, Relation::Intricate); 3];
        let mut judge = InHand { sweep, stamp, is_shared, barriers, order, loads, known, races: Vec::new() };
        let first_mark = self.shadow.mark(&stamp);
        self.shadow.update(sweep, sweep.lanes & !repeats, first_mark, &mut judge);
        let races = judge.races;
        order.record(&stamp, sweep.lanes, action);
        if races.is_empty() {
            return races;
        }
        // Two reads are both given, since either may turn out to be unused. Nothing excuses a write.
        let lanes = races.chunk_by(|a, b| a.event.lane == b.event.lane);
        lanes.flat_map(|all| all.iter().find(|race| race.wrote).map_or(all, std::slice::from_ref)).copied().collect()
    }
}

/// The accesses that are being judged.
struct InHand<'a> {
    sweep: &'a Sweep<'a>,
    stamp: Stamp,
    is_shared: bool,
    barriers: u32,
    order: &'a mut Precedence,
    loads: &'a mut RacingLoads,
    /// Lanes mostly meet what one earlier run has left, so each part of a cell keeps its last record and answer.
    known: [(Mark, Relation); 3],
    races: Vec<Race>,
}

impl Judge for InHand<'_> {
    #[inline(always)]
    fn relation(&mut self, part: usize, mark: Mark, records: Records) -> Relation {
        if mark == 0 {
            return Relation::Before;
        } else if self.known[part].0 != mark >> 6 {
            self.known[part] = (mark >> 6, self.order.relation(records.run(mark), &self.stamp, self.is_shared));
        }
        self.known[part].1
    }

    #[inline(always)]
    fn visit(&mut self, cell: &mut Cell, mark: Mark, bytes: Range<u64>, records: Records) {
        // The visit may acquire.
        self.known = [(Mark::MAX, Relation::Intricate); 3];
        let event = self.sweep.event(mark as usize % 64);
        let rivals = self.order.visit(cell, records, mark, event.action, self.is_shared);
        for (part, &rival) in rivals.iter().enumerate().filter(|&(_, &rival)| rival != 0) {
            let (own, rival) = (records.stamp(mark), records.stamp(rival));
            let (place, length) = (event.place.after(bytes.start - event.place.offset()), bytes.end - bytes.start);
            match (part, event.action) {
                (0, Action::Load) => self.loads.insert(&own, &rival, place, length, self.barriers),
                (0, _) => {}
                _ => self.loads.insert(&rival, &own, place, length, self.barriers),
            }
            self.races.push(Race::new(event, rival, part == 0, own.group, self.order.lockstep));
        }
    }
}
