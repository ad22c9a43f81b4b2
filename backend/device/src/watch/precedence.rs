//! Which accesses are ordered before which, for the `races` check.
//!
//! An agent is a wave in machine code, and a work-item otherwise. Groups run one after another on one thread, so a
//! single clock stamps every access. An earlier access is ordered before a later one if:
//!
//! * one agent made both, or a barrier of their group or of their wave came between; or
//! * the first agent has *released* since, by an atomic write, and the second has *acquired* a time no earlier than
//!   that, by reading atomically what was written then. A barrier shares both among a group.
//!
//! The second rule takes any release to pair with any later acquire, whatever their addresses. So it can miss a race,
//! but it never calls correct synchronisation one, and it needs no vector clocks.
//!
//! Where a program states its fences, a barrier orders only the memory that a fence before it names. An atomic write
//! releases only what came before a fence of its wave, for the scope and the memory of that fence, and an atomic read
//! acquires only at the next fence. For what another group wrote, that must reach so far, and name global memory.

use rustc_hash::FxHashMap;
use wavecheck_ir::Fence;

use super::shadow::{Cell, Mark, Stamp};
use crate::event::Action;

pub(super) type Agent = (u32, u16, u8);

pub(super) fn agent(stamp: &Stamp, lockstep: bool) -> Agent {
    (stamp.group, stamp.wave, if lockstep { 0 } else { stamp.lane })
}

/// A time for global memory, and one for shared.
type Times = [u64; 2];

/// Sorted pairs of times: a release covers the accesses up to the first, and was made at the second.
#[derive(Default)]
struct Releases(Vec<(u64, u64)>);

impl Releases {
    fn add(&mut self, covered: u64, time: u64) {
        if covered != 0 && self.0.last().is_none_or(|last| last.0 < covered) {
            self.0.push((covered, time));
        }
    }

    /// Whether one covers an access, and was made by the time that has been `acquired`.
    fn passes_on(&self, access: u64, acquired: u64) -> bool {
        self.0.get(self.0.partition_point(|pair| pair.0 < access)).is_some_and(|pair| pair.1 <= acquired)
    }
}

#[derive(Clone, Copy, Default)]
struct Wave {
    /// Its own last barrier.
    met: u64,
    /// Its last fence that releases, for other groups, and for its own in global and in shared memory.
    fenced: [u64; 3],
}

pub(super) struct Precedence {
    pub lockstep: bool,
    needs_fences: bool,
    pub now: u64,
    last_barrier: Times,
    /// The last fence of any of the group's waves.
    last_fence: Times,
    /// The last barrier before which some wave had released to other groups.
    wide_barrier: u64,
    waves: Vec<Wave>,
    /// For the group's agents since the last barrier, and for all of them before it.
    acquired: FxHashMap<Agent, u64>,
    group_acquired: u64,
    /// What agents have read atomically, and their next fence will acquire. The same for all, before the last barrier.
    /// Each is first from this group, and then from others.
    seen: [FxHashMap<Agent, u64>; 2],
    group_seen: [u64; 2],
    /// For each agent, what it has released to other groups. Then the same within the running one, by memory.
    far_releases: FxHashMap<Agent, Releases>,
    near_releases: FxHashMap<Agent, [Releases; 2]>,
    /// For each group, the releases that pass on what its other agents did.
    joint_releases: FxHashMap<u32, Releases>,
    /// When each of the group's agents last made a plain access, which is what a release has to cover.
    last_plain: Vec<u64>,
}

impl Precedence {
    pub fn new(lockstep: bool, needs_fences: bool, waves: usize) -> Precedence {
        let (now, last_barrier, last_fence, acquired, group_acquired, seen, group_seen) = Default::default();
        let (far_releases, near_releases, joint_releases) = Default::default();
        let (last_plain, waves) = (vec![0; waves * 64], vec![Wave::default(); waves]);
        Precedence {
            lockstep,
            needs_fences,
            now,
            last_barrier,
            last_fence,
            wide_barrier: 0,
            waves,
            acquired,
            group_acquired,
            seen,
            group_seen,
            far_releases,
            near_releases,
            joint_releases,
            last_plain,
        }
    }

    pub fn start_group(&mut self) {
        self.acquired.clear();
        self.seen.iter_mut().for_each(FxHashMap::clear);
        self.near_releases.clear();
        self.waves.fill(Wave::default());
        self.wide_barrier = 0;
        self.last_plain.fill(0);
        (self.last_barrier, self.last_fence, self.group_acquired, self.group_seen) = Default::default();
    }

    pub fn barrier(&mut self) {
        if self.waves.iter().any(|wave| wave.fenced[0] > self.last_barrier[0]) {
            self.wide_barrier = self.now;
        }
        for (barrier, fence) in self.last_barrier.iter_mut().zip(&mut self.last_fence) {
            // Waves take turns, so one's fence is earlier than what the next did before its own.
            if !self.needs_fences || std::mem::take(fence) != 0 {
                *barrier = self.now;
            }
        }
        self.group_acquired = self.acquired.drain().fold(self.group_acquired, |latest, (_, time)| latest.max(time));
        for (all, seen) in self.group_seen.iter_mut().zip(&mut self.seen) {
            *all = seen.drain().fold(*all, |latest, (_, time)| latest.max(time));
        }
    }

    pub fn order_lanes(&mut self, wave: u16) {
        if !self.lockstep {
            self.waves[usize::from(wave)].met = self.now;
            let lanes = self.acquired.iter().filter(|(agent, _)| agent.1 == wave);
            if let Some((&(group, wave, _), &latest)) = lanes.max_by_key(|&(_, &time)| time) {
                self.acquired.extend((0..64).map(|lane| ((group, wave, lane), latest)));
            }
        }
    }

    pub fn fence(&mut self, wave: u16, fence: Fence) {
        self.now += 1;
        if fence.releases {
            let reaches = [fence.global && fence.is_wide, fence.global, fence.shared];
            let fenced = self.waves[usize::from(wave)].fenced.iter_mut().zip(reaches);
            let last = self.last_fence.iter_mut().zip([fence.global, fence.shared]);
            fenced.chain(last).filter(|(_, is_named)| *is_named).for_each(|(time, _)| *time = self.now);
        }
        let reach = usize::from(fence.acquires) << u8::from(fence.global && fence.is_wide);
        for (&all, seen) in self.group_seen.iter().zip(&mut self.seen).take(reach) {
            self.group_acquired = self.group_acquired.max(all);
            for (agent, seen) in seen.extract_if(|agent, _| agent.1 == wave) {
                let acquired = self.acquired.entry(agent).or_default();
                *acquired = seen.max(*acquired);
            }
        }
    }

    /// Records an access in a cell, and returns those of the cell's that it races with.
    pub fn visit(
        &mut self,
        cell: &mut Cell,
        stamp: &dyn Fn(Mark) -> Stamp,
        mark: Mark,
        action: Action,
        is_shared: bool,
    ) -> [Option<Stamp>; 3] {
        let (access, [write, latest, other]) = (&stamp(mark), cell.map(stamp));
        // In machine code an atomic load or store may look plain, so one atomic side is enough to synchronise.
        let is_atomic_pair =
            |other: &Stamp| if self.lockstep { other.atomic | access.atomic } else { other.atomic & access.atomic };
        let synchronises = write.time != 0 && is_atomic_pair(&write);
        let races = |other: &Stamp| !is_atomic_pair(other) && !self.precedes(other, access, is_shared);
        // Writing what is there already changes nothing, whichever write comes first.
        let is_repeat = action == Action::Store { changes: false };
        let mut rivals = [(!is_repeat && races(&write)).then_some(write), None, None];
        if action == Action::Load {
            if !self.precedes(&latest, access, is_shared) {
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
            let learnt = if self.needs_fences {
                &mut self.seen[usize::from(write.group != access.group)]
            } else {
                &mut self.acquired
            };
            let time = learnt.entry(agent(access, self.lockstep)).or_default();
            *time = write.time.max(*time);
        }
        rivals
    }

    /// Notes an access once all its cells have seen it.
    pub fn record(&mut self, access: &Stamp, action: Action) {
        let agent = agent(access, self.lockstep);
        let last_plain = &mut self.last_plain[usize::from(agent.1) * 64 + usize::from(agent.2)];
        if !access.atomic {
            *last_plain = access.time;
            return;
        } else if action == Action::Load {
            return;
        }
        let (wave, last_plain) = (self.waves[usize::from(access.wave)], *last_plain);
        let [far, global, shared] = if self.needs_fences { wave.fenced } else { [access.time; 3] };
        if last_plain != 0 && far != 0 {
            self.far_releases.entry(agent).or_default().add(far.min(last_plain), access.time);
        }
        if last_plain != 0 && global.max(shared) != 0 {
            let near = self.near_releases.entry(agent).or_default();
            near.iter_mut().zip([global, shared]).for_each(|(all, fence)| all.add(fence.min(last_plain), access.time));
        }
        let acquired = if self.needs_fences { self.acquired.get(&agent).copied().unwrap_or(0) } else { 0 };
        let heard = self.last_barrier[0].max(wave.met).max(acquired).min(far).max(self.wide_barrier);
        if heard != 0 {
            self.joint_releases.entry(access.group).or_default().add(heard, access.time);
        }
    }

    fn precedes(&self, earlier: &Stamp, later: &Stamp, is_shared: bool) -> bool {
        let (first, second) = (agent(earlier, self.lockstep), agent(later, self.lockstep));
        let is_group = earlier.group == later.group;
        if earlier.time == 0
            || first == second
            || is_group && earlier.time <= self.last_barrier[usize::from(is_shared)]
            || is_group && earlier.wave == later.wave && earlier.time <= self.waves[usize::from(later.wave)].met
        {
            return true;
        }
        let acquired = self.acquired.get(&second).map_or(0, |&time| time).max(self.group_acquired);
        if acquired < earlier.time {
            return false;
        }
        let own = match is_group {
            false => self.far_releases.get(&first),
            true => self.near_releases.get(&first).map(|both| &both[usize::from(is_shared)]),
        };
        let passes_on = |releases: Option<&Releases>| releases.is_some_and(|it| it.passes_on(earlier.time, acquired));
        let wave = &self.waves[usize::from(earlier.wave)];
        // A lane's access is passed on by any lane of its wave that it has met since.
        let has_met = is_group && earlier.time <= wave.met.min(wave.fenced[1 + usize::from(is_shared)]);
        earlier.atomic || has_met || passes_on(own) || passes_on(self.joint_releases.get(&earlier.group))
    }

    /// Takes a plain store, which has now been read atomically, to have been a release by its whole group.
    fn release_earlier(&mut self, write: &Stamp) {
        let pairs = &mut self.joint_releases.entry(write.group).or_default().0;
        if let Err(index) = pairs.binary_search(&(write.time, write.time)) {
            pairs.insert(index, (write.time, write.time));
        }
    }
}
