//! Blocks and branches.
//!
//! A wave sweeps through the blocks in the schedule's order. It skips one that no lane waits at, and goes round a loop
//! for as long as any lane waits at its header.
//!
//! A compiler may fuse a loop that has a barrier with a loop inside it, so that lanes come to the barrier in different rounds.
//! Such a block is a *gate*: it is skipped until all the wave's lanes wait at it, or no other lane in the loop can move.

use rustc_hash::FxHashMap;
use wavecheck_ir::{Block, Builtin, Reg, Shape, Ty, Value};

use crate::{Leaves, Lowering};

/// A point of the sweep.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Point {
    /// Where the wave finds out whether to run a block. One past the last block, the function ends.
    Before(usize),
    Inside(usize),
    /// Where it finds out whether to go round a loop again.
    EndOfLoop(usize),
}

#[derive(Default)]
pub(crate) struct Flow {
    /// For each block, the lanes that wait at it or are running it.
    pub waiting: Vec<Reg>,
    /// The points that something leads to.
    points: FxHashMap<Point, Block>,
    /// For each block, the end of the run of blocks that it dominates.
    dominated_until: Vec<usize>,
    /// Up to this position, some lanes of the current outermost loop may be waiting further on.
    apart_until: usize,
    /// The only successor of the block that was lifted last, if it has but one.
    goes_to: Option<usize>,
}

impl Lowering<'_, '_> {
    /// Makes the running lanes wait at the first block, and none anywhere else.
    pub fn start_flow(&mut self) {
        let none = self.b.bool(false);
        for (position, (label, _)) in self.wave.graph.blocks.iter().enumerate() {
            let waiting = self.b.local(format!(".at %{label}"), Ty::I1, Shape::Lanes);
            self.b.write(waiting, if position == 0 { *self.mask } else { none });
            self.wave.flow.waiting.push(waiting);
        }
        self.wave.flow.dominated_until = self.wave.graph.schedule.dominated_runs();
    }

    /// Gets to the start of a block.
    pub(crate) fn come_to(&mut self, position: usize) {
        self.wave.now = (position, 0);
        if position > 0 {
            if self.reach(Point::Before(position)) {
                self.test(position);
            }
            let inside = self.point(Point::Inside(position));
            self.enter(inside);
        }
    }

    /// Goes on from the end of the current block. After the last, all the lanes have returned.
    pub(crate) fn leave_block(&mut self) {
        let (schedule, position) = (&self.wave.graph.schedule, self.wave.now.0);
        let is_last = position + 1 == schedule.nodes.len();
        if is_last && self.wave.graph.returns_once {
            return;
        }
        self.put_away();
        self.go_on(self.next(schedule.nodes[position].inner_loop, position + 1));
        for ended in schedule.loops_around(position).take_while(|&at| schedule.loops[at].body.end == position + 1) {
            if self.reach(Point::EndOfLoop(ended)) {
                self.go_round(ended);
            }
        }
        if is_last {
            self.reach(Point::Before(position + 1));
        }
    }

    /// The point before `position`, for a wave that is in the loop `around`.
    fn next(&self, around: Option<usize>, position: usize) -> Point {
        match around {
            Some(index) if self.wave.graph.schedule.loops[index].body.end == position => Point::EndOfLoop(index),
            _ if position + 1 == self.wave.flow.waiting.len() && self.wave.graph.returns_once => {
                Point::Inside(position)
            }
            _ => Point::Before(position),
        }
    }

    fn point(&mut self, point: Point) -> Block {
        *self.wave.flow.points.entry(point).or_insert_with(|| self.b.new_block())
    }

    /// Starts the code of a point, if anything leads to it.
    fn reach(&mut self, point: Point) -> bool {
        self.wave.flow.points.get(&point).inspect(|&&block| self.b.switch_to(block)).is_some()
    }

    /// Ends a block with the code of the next point, which saves a jump.
    fn go_on(&mut self, next: Point) {
        let target = match (next, self.wave.flow.goes_to.take()) {
            (Point::Before(position), Some(to)) if to == position && !self.wave.divergence.is_gate(to) => {
                Point::Inside(to)
            }
            (Point::Before(position), _) if position < self.wave.flow.waiting.len() => return self.test(position),
            (Point::EndOfLoop(index), _) => return self.go_round(index),
            _ => next,
        };
        let target = self.point(target);
        self.b.jump(target);
    }

    /// Runs a block if lanes wait at it. If none does, none waits at the blocks that it dominates either.
    fn test(&mut self, position: usize) {
        let schedule = &self.wave.graph.schedule;
        let (mut around, mut end) = (schedule.nodes[position].inner_loop, position + 1);
        if !self.wave.divergence.is_tangled(position) {
            around = schedule.loops_around(position).find(|&index| schedule.loops[index].body.start != position);
            let limit = around.map_or(usize::MAX, |index| schedule.loops[index].body.end);
            end = self.wave.flow.dominated_until[position].min(limit);
        }
        // Every lane gets to the only return, so the wave never skips it.
        end = end.min(self.wave.flow.waiting.len() - usize::from(self.wave.graph.returns_once));
        let (runs, then) = (self.is_ready(position), self.point(Point::Inside(position)));
        let otherwise = self.point(self.next(around, end));
        self.b.branch(runs, then, otherwise);
    }

    /// Whether the lanes that wait at a block are to run it now.
    fn is_ready(&mut self, position: usize) -> Value {
        let waiting = self.b.read(self.wave.flow.waiting[position]);
        if !self.wave.divergence.is_gate(position) {
            return self.b.any(waiting);
        }
        let live = self.b.builtin(Builtin::LiveLanes);
        let absent = self.b.and_not(live, waiting);
        let lacks_some = self.b.any(absent);
        self.b.not(lacks_some)
    }

    fn go_round(&mut self, index: usize) {
        let ended = &self.wave.graph.schedule.loops[index];
        let (mut runs, mut then) = (self.is_ready(ended.body.start), self.point(Point::Inside(ended.body.start)));
        for gate in self.wave.divergence.gates(if ended.parent.is_none() { ended.body.clone() } else { 0..0 }) {
            let otherwise = self.b.new_block();
            self.b.branch(runs, then, otherwise);
            self.b.switch_to(otherwise);
            let waiting = self.b.read(self.wave.flow.waiting[gate]);
            (runs, then) = (self.b.any(waiting), self.point(Point::Inside(gate)));
        }
        let otherwise = self.point(self.next(ended.parent, ended.body.end));
        self.b.branch(runs, then, otherwise);
    }

    /// Starts the current block, which may wait for the work-group if it `has_barrier`.
    pub(crate) fn start_block(&mut self, has_barrier: bool) {
        let position = self.wave.now.0;
        if (position < self.wave.flow.apart_until || self.wave.divergence.is_tangled(position)) && has_barrier {
            self.wave.divergence.barrier_is_passed_by(position);
        }
        self.start_phis();
    }

    /// Learns what it can from the edges by which the current block ends.
    pub(crate) fn note_edges(&mut self, edges: &[(usize, Value)], diverges: bool) {
        let (schedule, from) = (&self.wave.graph.schedule, self.wave.now.0);
        if diverges {
            self.wave.divergence.branch_diverges(from);
        }
        if let Some(outermost) =
            schedule.loops_around(from).last().filter(|_| diverges || from < self.wave.flow.apart_until)
        {
            let staying = edges.iter().map(|(to, _)| to).filter(|&to| schedule.loops[outermost].body.contains(to));
            let rejoins = |&to: &usize| match schedule.nodes[to].inner_loop {
                Some(index) if to <= from => schedule.loops[index].body.end,
                _ => to,
            };
            self.wave.flow.apart_until = staying.map(rejoins).fold(self.wave.flow.apart_until, usize::max);
        }
        self.wave.flow.goes_to = edges.first().map(|&(to, _)| to).filter(|_| edges.len() == 1);
    }

    /// Sends the running lanes along those edges, with what each gives its phis.
    pub(crate) fn take_edges(&mut self, edges: &[(usize, Value)], operands: Vec<Leaves>) {
        let (schedule, from) = (&self.wave.graph.schedule, self.wave.now.0);
        let later = self.feed_phis(edges, operands);
        let none = self.b.bool(false);
        self.b.write(self.wave.flow.waiting[from], none);
        for &(to, lanes) in edges {
            let is_only_way = self.wave.graph.predecessors[to].len() == 1 && !self.wave.divergence.is_tangled(to);
            let is_in_step = schedule.loop_left(from, to).is_none();
            let earlier = if is_only_way && is_in_step { none } else { self.b.read(self.wave.flow.waiting[to]) };
            let all = self.b.or(earlier, lanes);
            self.b.write(self.wave.flow.waiting[to], all);
        }
        self.feed_phis_on_leaving(later);
    }
}
