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
use wavecheck_jit::lanes_of;

use super::shadow::{Cell, Mark, Records, Relation, Stamp};
use crate::event::{Action, runs};

pub(super) type Agent = (u32, u16, u8);

pub(super) fn agent(stamp: &Stamp, lockstep: bool) -> Agent {
    (stamp.group, stamp.wave, if lockstep { 0 } else { stamp.lane })
}

/// A time for each agent of the running group.
struct Heard {
    times: Vec<u64>,
    is_any: bool,
}

impl Heard {
    fn new(waves: usize) -> Heard {
        Heard { times: vec![0; 64 * waves], is_any: false }
    }

    fn learn(&mut self, agent: usize, time: u64) {
        (self.times[agent], self.is_any) = (self.times[agent].max(time), true);
    }

    /// Forgets them all, and gives the latest.
    fn drain(&mut self) -> u64 {
        let count = if std::mem::take(&mut self.is_any) { self.times.len() } else { 0 };
        self.times[..count].iter_mut().map(std::mem::take).max().unwrap_or(0)
    }
}

/// An agent's place among those of its group.
fn index((_, wave, lane): Agent) -> usize {
    usize::from(wave) * 64 + usize::from(lane)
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
    acquired: Heard,
    group_acquired: u64,
    /// What agents have read atomically, and their next fence will acquire. The same for all, before the last barrier.
    /// Each is first from this group, and then from others.
    seen: [Heard; 2],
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
        let (now, last_barrier, last_fence, group_acquired, group_seen) = Default::default();
        let (acquired, seen) = (Heard::new(waves), [waves; 2].map(Heard::new));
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
        self.seen.iter_mut().chain([&mut self.acquired]).for_each(|heard| _ = heard.drain());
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
        self.group_acquired = self.acquired.drain().max(self.group_acquired);
        for (all, seen) in self.group_seen.iter_mut().zip(&mut self.seen) {
            *all = seen.drain().max(*all);
        }
    }

    pub fn order_lanes(&mut self, wave: u16) {
        if !self.lockstep {
            self.waves[usize::from(wave)].met = self.now;
            let lanes = &mut self.acquired.times[usize::from(wave) * 64..][..64];
            let latest = lanes.iter().copied().max().unwrap_or(0);
            lanes.fill(latest);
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
            for agent in (usize::from(wave) * 64..).take(if seen.is_any { 64 } else { 0 }) {
                self.acquired.learn(agent, std::mem::take(&mut seen.times[agent]));
            }
        }
    }

    /// Records an access in a cell, and returns those of the cell's marks that it races with.
    #[inline(always)]
    pub fn visit(&mut self, cell: &mut Cell, records: Records, mark: Mark, action: Action, is_shared: bool) -> Cell {
        let ([write, latest, other], access) = (*cell, records.run(mark));
        // In machine code an atomic load or store may look plain, so one atomic side is enough to synchronise.
        let is_atomic_pair = |other: Mark| {
            let is_atomic = records.run(other).atomic;
            if self.lockstep { is_atomic | access.atomic } else { is_atomic & access.atomic }
        };
        let precedes = |other| other == 0 || self.precedes(&records.stamp(other), &records.stamp(mark), is_shared);
        let rival = |other| if other == 0 || is_atomic_pair(other) || precedes(other) { 0 } else { other };
        let synchronises = write != 0 && is_atomic_pair(write);
        // Writing what is there already changes nothing, whichever write comes first.
        let mut rivals = [if action == (Action::Store { changes: false }) { 0 } else { rival(write) }, 0, 0];
        if action == Action::Load {
            *cell = [write, mark, if precedes(latest) { other } else { latest }];
        } else {
            (rivals[1], rivals[2], cell[0]) = (rival(latest), rival(other), mark);
        }
        if synchronises && !matches!(action, Action::Store { .. }) {
            let write = records.run(write);
            if !write.atomic {
                self.release_earlier(write);
            }
            let is_far = usize::from(write.group != access.group);
            let learnt = if self.needs_fences { &mut self.seen[is_far] } else { &mut self.acquired };
            learnt.learn(index(agent(&records.stamp(mark), self.lockstep)), write.time);
        }
        rivals
    }

    pub fn has_acquired(&self) -> bool {
        self.group_acquired != 0 || self.acquired.is_any
    }

    /// Notes the accesses of some lanes once all their cells have seen them.
    pub fn record(&mut self, access: &Stamp, lanes: u64, action: Action) {
        let agents = if self.lockstep { 1 } else { lanes };
        if !access.atomic {
            runs(agents, u64::MAX)
                .for_each(|run| self.last_plain[usize::from(access.wave) * 64..][run].fill(access.time));
        } else if action != Action::Load {
            lanes_of(agents).for_each(|lane| self.release(access, (access.group, access.wave, lane as u8)));
        }
    }

    fn release(&mut self, access: &Stamp, agent: Agent) {
        let last_plain = self.last_plain[index(agent)];
        let wave = self.waves[usize::from(access.wave)];
        let [far, global, shared] = if self.needs_fences { wave.fenced } else { [access.time; 3] };
        if last_plain != 0 && far != 0 {
            self.far_releases.entry(agent).or_default().add(far.min(last_plain), access.time);
        }
        if last_plain != 0 && global.max(shared) != 0 {
            let near = self.near_releases.entry(agent).or_default();
            near.iter_mut().zip([global, shared]).for_each(|(all, fence)| all.add(fence.min(last_plain), access.time));
        }
        let acquired = if self.needs_fences { self.acquired.times[index(agent)] } else { 0 };
        let heard = self.last_barrier[0].max(wave.met).max(acquired).min(far).max(self.wide_barrier);
        if heard != 0 {
            self.joint_releases.entry(access.group).or_default().add(heard, access.time);
        }
    }

    #[inline(always)]
    pub fn relation(&self, earlier: &Stamp, later: &Stamp, is_shared: bool) -> Relation {
        let is_wave = (earlier.group, earlier.wave) == (later.group, later.wave);
        if earlier.atomic {
            Relation::Intricate
        } else if is_wave && self.lockstep || self.is_behind_barrier(earlier, later, is_shared) {
            Relation::Before
        } else if self.has_acquired() {
            Relation::Intricate
        } else if is_wave {
            Relation::InWave
        } else {
            Relation::Unordered
        }
    }

    fn is_behind_barrier(&self, earlier: &Stamp, later: &Stamp, is_shared: bool) -> bool {
        let met = if earlier.wave == later.wave { self.waves[usize::from(later.wave)].met } else { 0 };
        earlier.time == 0
            || earlier.group == later.group && earlier.time <= self.last_barrier[usize::from(is_shared)].max(met)
    }

    fn precedes(&self, earlier: &Stamp, later: &Stamp, is_shared: bool) -> bool {
        let (first, second) = (agent(earlier, self.lockstep), agent(later, self.lockstep));
        let is_group = earlier.group == later.group;
        if first == second || self.is_behind_barrier(earlier, later, is_shared) {
            return true;
        }
        let acquired = self.acquired.times[index(second)].max(self.group_acquired);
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
