//! The `races` check: two agents access the same bytes, one of them writes, and nothing orders them.
//!
//! [`super::precedence`] says what does.

use rustc_hash::FxHashMap;
use wavecheck_ir::{Fence, Origin};

use super::precedence::{Agent, Precedence, agent};
use super::shadow::{Shadow, Stamp};
use crate::event::{Action, Event, Place, Who};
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

impl Races {
    pub fn new(lockstep: bool, needs_fences: bool, waves: usize) -> Races {
        let order = Precedence::new(lockstep, needs_fences, waves);
        Races { order, shadow: Shadow::new(), last: None, loads: RacingLoads { lockstep, ..RacingLoads::default() } }
    }

    pub fn is_too_large(&self) -> bool {
        self.shadow.exceeds(limits::race_bytes())
    }

    pub fn start_group(&mut self) {
        self.shadow.forget_shared();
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
            for (index, rival) in order.visit(cell, read, mark, event.action, is_shared).into_iter().enumerate() {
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
        order.record(&stamp, event.action);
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
