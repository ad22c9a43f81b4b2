//! The barrier of a cluster, as one of its work-groups sees it. It completes when it has had as many arrivals as the
//! cluster has groups, and any wave may wait for that.

use wavecheck_ir::Origin;

#[derive(Default)]
pub(crate) struct ClusterBarrier {
    /// Whether the cluster has no other group. The barrier then does nothing.
    is_alone: bool,
    /// How often this group has arrived, and how often the barrier has completed.
    pub arrivals: u64,
    completions: u64,
    /// Empty until a wave waits.
    waves: Vec<Member>,
}

#[derive(Clone, Copy, Default)]
struct Member {
    /// How many completions it has waited for.
    seen: u64,
    waits_at: Option<Origin>,
}

impl ClusterBarrier {
    pub fn new(is_alone: bool) -> ClusterBarrier {
        ClusterBarrier { is_alone, ..ClusterBarrier::default() }
    }

    pub fn reset(&mut self) {
        (self.arrivals, self.completions) = (0, 0);
        self.waves.clear();
    }

    pub fn can_run(&self, wave: usize) -> bool {
        self.waves.get(wave).is_none_or(|member| member.waits_at.is_none())
    }

    pub fn first_waiting(&self) -> Option<(usize, Origin)> {
        self.waves.iter().enumerate().find_map(|(index, wave)| Some((index, wave.waits_at?)))
    }

    pub fn wait(&mut self, wave: usize, origin: Origin) {
        self.waves.resize(self.waves.len().max(wave + 1), Member::default());
        let member = &mut self.waves[wave];
        member.waits_at = (!self.is_alone && member.seen == self.completions).then_some(origin);
        member.seen = self.completions;
    }

    /// The barrier has now completed so many `times`.
    pub fn complete(&mut self, times: u64) {
        self.completions = times;
        for member in self.waves.iter_mut().filter(|member| member.waits_at.is_some() && member.seen < times) {
            *member = Member { seen: member.seen + 1, waits_at: None };
        }
    }
}
