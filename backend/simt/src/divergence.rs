//! Where the lanes of a wave may part, and so which values cannot be kept once for the whole wave.
//!
//! Everything here is a position in the schedule. The rules are cautious: a divergent branch anywhere in a range of
//! positions counts against all of it.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::{Id, Schedule};

pub(crate) struct Divergence<'a> {
    schedule: &'a Schedule,
    /// The blocks whose lanes may go different ways.
    branches: BTreeSet<usize>,
    /// The blocks of the loops in which lanes may be in different rounds at once.
    tangled: Vec<bool>,
    /// The blocks with a barrier that lanes may come to in different rounds of a loop, and so have to wait at.
    gates: BTreeSet<usize>,
    /// The leaves of phis that are per-lane.
    phis: FxHashSet<(Id, usize)>,
    /// The loops whose lanes the code lifted so far takes to stay together.
    trusted: FxHashSet<usize>,
    /// Whether something has been learnt that the code lifted so far took to be false.
    news: bool,
}

impl<'a> Divergence<'a> {
    pub fn new(schedule: &'a Schedule) -> Self {
        let (branches, gates, phis, trusted) = Default::default();
        let tangled = vec![false; schedule.nodes.len()];
        let mut divergence = Divergence { schedule, branches, tangled, gates, phis, trusted, news: false };
        for irreducible in schedule.loops.iter().filter(|inner| inner.irreducible) {
            if !divergence.tangled[irreducible.body.start] {
                divergence.tangle(irreducible.body.clone());
            }
        }
        divergence
    }

    /// After this there is nothing left to learn. `barriers` are the blocks that have one.
    pub fn assume_nothing(&mut self, barriers: impl Iterator<Item = usize>) {
        self.tangle(0..self.tangled.len());
        self.gates.extend(barriers.filter(|&position| self.schedule.nodes[position].inner_loop.is_some()));
    }

    fn tangle(&mut self, positions: Range<usize>) {
        self.tangled[positions.clone()].fill(true);
        self.branches.extend(positions);
    }

    /// Ends an attempt, and says whether its code is wrong.
    pub fn take_news(&mut self) -> bool {
        self.trusted.clear();
        std::mem::take(&mut self.news)
    }

    pub fn branch_diverges(&mut self, position: usize) {
        self.news |= self.schedule.loops_around(position).any(|index| self.trusted.contains(&index));
        self.branches.insert(position);
    }

    /// Records that the leaf of a phi is per-lane. `too_late` says that it has already been taken to be uniform.
    pub fn phi_diverges(&mut self, leaf: (Id, usize), too_late: bool) {
        self.phis.insert(leaf);
        self.news |= too_late;
    }

    /// Records that some lanes may pass by a barrier in a loop, and come to it in a later round.
    pub fn barrier_is_passed_by(&mut self, position: usize) {
        if let Some(outermost) = self.schedule.loops_around(position).last()
            && self.gates.insert(position)
        {
            if !self.gates.range(self.schedule.loops[outermost].body.clone()).any(|&other| other != position) {
                self.tangle(self.schedule.loops[outermost].body.clone());
            }
            self.news = true;
        }
    }

    pub fn gates(&self, positions: Range<usize>) -> Vec<usize> {
        self.gates.range(positions).copied().collect()
    }

    pub fn is_gate(&self, position: usize) -> bool {
        self.gates.contains(&position)
    }

    pub fn is_tangled(&self, position: usize) -> bool {
        self.tangled[position]
    }

    pub fn is_divergent_phi(&self, leaf: (Id, usize)) -> bool {
        self.phis.contains(&leaf)
    }

    /// Whether the lanes that get from one block to another may have passed the first in different rounds of a loop.
    pub fn spans_rounds(&mut self, from: usize, to: usize) -> bool {
        self.tangled[from] || self.schedule.loop_left(from, to).is_some_and(|index| self.loop_diverges(index))
    }

    /// Whether the lanes that run a block together may have come to it by different edges.
    pub fn is_join(&mut self, position: usize) -> bool {
        let node = &self.schedule.nodes[position];
        let left = self.schedule.loop_left(node.dominator, position);
        let start = left.map_or(node.dominator, |index| self.schedule.loops[index].body.start);
        self.tangled[position]
            || node.forward_edges > 1 && self.diverges_in(start..position)
            || node.back_edges > 1 && node.inner_loop.is_some_and(|index| self.loop_diverges(index))
    }

    fn loop_diverges(&mut self, index: usize) -> bool {
        let diverges = self.diverges_in(self.schedule.loops[index].body.clone());
        if !diverges {
            self.trusted.insert(index);
        }
        diverges
    }

    fn diverges_in(&self, positions: Range<usize>) -> bool {
        self.branches.range(positions).next().is_some()
    }
}
