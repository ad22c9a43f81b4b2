//! Where the lanes of a wave may part, and so which values cannot be kept once for the whole wave.
//!
//! Everything here is a position in the schedule. The rules are cautious: a divergent branch anywhere in a range of
//! positions counts against all of it.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::cfg::Schedule;
use crate::parse::Id;

pub struct Divergence<'a> {
    schedule: &'a Schedule,
    /// The blocks whose lanes may go different ways.
    branches: BTreeSet<usize>,
    /// The blocks of irreducible loops, in which lanes may be in different rounds at once.
    tangled: Vec<bool>,
    /// The leaves of phis that are per-lane.
    phis: FxHashSet<(Id, usize)>,
    /// Whether something has been learnt that the code lifted so far took to be false.
    news: bool,
}

impl<'a> Divergence<'a> {
    pub fn new(schedule: &'a Schedule) -> Self {
        let is_tangled = |position| schedule.loops_around(position).any(|index| schedule.loops[index].irreducible);
        let tangled: Vec<bool> = (0..schedule.nodes.len()).map(is_tangled).collect();
        let branches = (0..tangled.len()).filter(|&position| tangled[position]).collect();
        Divergence { schedule, branches, tangled, phis: FxHashSet::default(), news: false }
    }

    pub fn assume_nothing(&mut self) {
        self.tangled.fill(true);
        self.branches.extend(0..self.tangled.len());
    }

    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.news)
    }

    pub fn branch_diverges(&mut self, position: usize) {
        let inner_loop = self.schedule.nodes[position].inner_loop;
        self.news |= inner_loop.is_some_and(|index| !self.loop_diverges(index));
        self.branches.insert(position);
    }

    /// Records that the leaf of a phi is per-lane. `too_late` says that it has already been taken to be uniform.
    pub fn phi_diverges(&mut self, leaf: (Id, usize), too_late: bool) {
        self.phis.insert(leaf);
        self.news |= too_late;
    }

    pub fn is_divergent_phi(&self, leaf: (Id, usize)) -> bool {
        self.phis.contains(&leaf)
    }

    /// Whether the lanes that get from one block to another may have passed the first in different rounds of a loop.
    pub fn spans_rounds(&self, from: usize, to: usize) -> bool {
        self.tangled[from] || self.schedule.loop_left(from, to).is_some_and(|index| self.loop_diverges(index))
    }

    /// Whether the lanes that run a block together may have come to it by different edges.
    pub fn is_join(&self, position: usize) -> bool {
        let node = &self.schedule.nodes[position];
        let left = self.schedule.loop_left(node.dominator, position);
        let start = left.map_or(node.dominator, |index| self.schedule.loops[index].body.start);
        self.tangled[position]
            || node.forward_edges > 1 && self.diverges_in(start..position)
            || node.back_edges > 1 && node.inner_loop.is_some_and(|index| self.loop_diverges(index))
    }

    fn loop_diverges(&self, index: usize) -> bool {
        self.diverges_in(self.schedule.loops[index].body.clone())
    }

    fn diverges_in(&self, positions: Range<usize>) -> bool {
        self.branches.range(positions).next().is_some()
    }
}
