//! Blocks and branches.
//!
//! A wave sweeps through the blocks in the schedule's order. It skips one that no lane waits at, and goes round a loop
//! for as long as any lane waits at its header.
//!
//! LLVM may fuse a loop that has a barrier with a loop inside it, so that lanes come to the barrier in different rounds.
//! Such a block is a *gate*: it is skipped until all the wave's lanes wait at it, or no other lane in the loop can move.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::Op as Spv;
use wavecheck_ir::{Block, Builtin, Fault, FaultKind, IntCmp, Op, Reg, Shape, Ty, Value};

use super::Lifter;
use super::body::Exits;
use crate::error::{Result, unsupported};
use crate::parse::{Id, Inst};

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
pub struct Flow {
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

impl<'p> Lifter<'p, '_> {
    /// Makes the running lanes wait at the first block, and none anywhere else.
    pub(super) fn start_flow(&mut self) {
        let none = self.b.bool(false);
        for (position, node) in self.body.schedule.nodes.iter().enumerate() {
            let waiting =
                self.b.local(format!(".at %{}", self.function.blocks[node.block].label), Ty::I1, Shape::Lanes);
            self.b.write(waiting, if position == 0 { self.mask } else { none });
            self.flow.waiting.push(waiting);
        }
        self.flow.dominated_until = self.body.schedule.dominated_runs();
    }

    /// Lifts every block. Afterwards all the lanes have returned.
    pub(super) fn sweep(&mut self) -> Result<()> {
        let (schedule, count) = (&self.body.schedule, self.body.schedule.nodes.len());
        for position in 0..count {
            self.now = (position, 0);
            if position > 0 {
                if self.reach(Point::Before(position)) {
                    self.test(position);
                }
                let inside = self.point(Point::Inside(position));
                self.enter(inside);
            }
            self.block()?;
            if position + 1 == count && self.body.returns_once {
                return Ok(());
            }
            self.put_away();
            self.go_on(self.next(schedule.nodes[position].inner_loop, position + 1));
            for ended in schedule.loops_around(position).take_while(|&at| schedule.loops[at].body.end == position + 1) {
                if self.reach(Point::EndOfLoop(ended)) {
                    self.go_round(ended);
                }
            }
        }
        self.reach(Point::Before(count));
        Ok(())
    }

    /// The point before `position`, for a wave that is in the loop `around`.
    fn next(&self, around: Option<usize>, position: usize) -> Point {
        match around {
            Some(index) if self.body.schedule.loops[index].body.end == position => Point::EndOfLoop(index),
            _ if position + 1 == self.flow.waiting.len() && self.body.returns_once => Point::Inside(position),
            _ => Point::Before(position),
        }
    }

    fn point(&mut self, point: Point) -> Block {
        *self.flow.points.entry(point).or_insert_with(|| self.b.new_block())
    }

    /// Starts the code of a point, if anything leads to it.
    fn reach(&mut self, point: Point) -> bool {
        self.flow.points.get(&point).inspect(|&&block| self.b.switch_to(block)).is_some()
    }

    /// Ends a block with the code of the next point, which saves a jump.
    fn go_on(&mut self, next: Point) {
        let target = match (next, self.flow.goes_to.take()) {
            (Point::Before(position), Some(to)) if to == position && !self.divergence.is_gate(to) => Point::Inside(to),
            (Point::Before(position), _) if position < self.flow.waiting.len() => return self.test(position),
            (Point::EndOfLoop(index), _) => return self.go_round(index),
            _ => next,
        };
        let target = self.point(target);
        self.b.jump(target);
    }

    /// Runs a block if lanes wait at it. If none does, none waits at the blocks that it dominates either.
    fn test(&mut self, position: usize) {
        let schedule = &self.body.schedule;
        let (mut around, mut end) = (schedule.nodes[position].inner_loop, position + 1);
        if !self.divergence.is_tangled(position) {
            around = schedule.loops_around(position).find(|&index| schedule.loops[index].body.start != position);
            let limit = around.map_or(usize::MAX, |index| schedule.loops[index].body.end);
            end = self.flow.dominated_until[position].min(limit);
        }
        // Every lane gets to the only return, so the wave never skips it.
        end = end.min(self.flow.waiting.len() - usize::from(self.body.returns_once));
        let (runs, then) = (self.is_ready(position), self.point(Point::Inside(position)));
        let otherwise = self.point(self.next(around, end));
        self.b.branch(runs, then, otherwise);
    }

    /// Whether the lanes that wait at a block are to run it now.
    fn is_ready(&mut self, position: usize) -> Value {
        let waiting = self.b.read(self.flow.waiting[position]);
        if !self.divergence.is_gate(position) {
            return self.b.any(waiting);
        }
        let live = self.b.builtin(Builtin::LiveLanes);
        let absent = self.b.and_not(live, waiting);
        let lacks_some = self.b.any(absent);
        self.b.not(lacks_some)
    }

    fn go_round(&mut self, index: usize) {
        let ended = &self.body.schedule.loops[index];
        let (mut runs, mut then) = (self.is_ready(ended.body.start), self.point(Point::Inside(ended.body.start)));
        for gate in self.divergence.gates(if ended.parent.is_none() { ended.body.clone() } else { 0..0 }) {
            let otherwise = self.b.new_block();
            self.b.branch(runs, then, otherwise);
            self.b.switch_to(otherwise);
            let waiting = self.b.read(self.flow.waiting[gate]);
            (runs, then) = (self.b.any(waiting), self.point(Point::Inside(gate)));
        }
        let otherwise = self.point(self.next(ended.parent, ended.body.end));
        self.b.branch(runs, then, otherwise);
    }

    fn block(&mut self) -> Result<()> {
        let (body, position) = (self.body, self.now.0);
        if (position < self.flow.apart_until || self.divergence.is_tangled(position)) && self.has_barrier(position) {
            self.divergence.barrier_is_passed_by(position);
        }
        self.start_phis();
        let mut at_start = true;
        for (index, inst) in (1..).zip(body.insts(self.function, position)) {
            self.now.1 = index;
            self.begin(inst.offset);
            at_start &= inst.op == Spv::Phi;
            self.or_report(inst, |lifter| match inst.op {
                _ if at_start => lifter.phi_instruction(inst),
                _ if lifter.now == body.end_of(position) => lifter.terminator(inst),
                _ => lifter.instruction(inst),
            })?;
        }
        Ok(())
    }

    /// Whether a block may wait for the work-group.
    pub(super) fn has_barrier(&self, position: usize) -> bool {
        let (kernels, linked) = (&self.program.kernels, &self.program.linked);
        self.body.insts(self.function, position).any(|inst| kernels.waits(linked, self.symbol.module, inst))
    }

    fn terminator(&mut self, inst: &Inst) -> Result<()> {
        let (mut edges, mut diverges) = (Vec::new(), false);
        match inst.op {
            Spv::Return => self.give_back(None)?,
            Spv::ReturnValue => self.give_back(Some(inst.word(0)?))?,
            Spv::Unreachable => self.b.report(Fault::new(FaultKind::Trap, "reached OpUnreachable"), self.mask),
            Spv::Branch | Spv::BranchConditional | Spv::Switch => (edges, diverges) = self.edges(inst)?,
            op => return Err(unsupported!(Opcode(op))),
        }
        let (schedule, from) = (&self.body.schedule, self.now.0);
        if diverges {
            self.divergence.branch_diverges(from);
        }
        if let Some(outermost) = schedule.loops_around(from).last().filter(|_| diverges || from < self.flow.apart_until)
        {
            let staying = edges.iter().map(|(to, _)| to).filter(|&to| schedule.loops[outermost].body.contains(to));
            let rejoins = |&to: &usize| match schedule.nodes[to].inner_loop {
                Some(index) if to <= from => schedule.loops[index].body.end,
                _ => to,
            };
            self.flow.apart_until = staying.map(rejoins).fold(self.flow.apart_until, usize::max);
        }
        self.flow.goes_to = edges.first().map(|&(to, _)| to).filter(|_| edges.len() == 1);

        let later = self.feed_phis(&edges)?;
        let none = self.b.bool(false);
        self.b.write(self.flow.waiting[from], none);
        for &(to, lanes) in &edges {
            let is_only_way = self.body.predecessors[to].len() == 1 && !self.divergence.is_tangled(to);
            let is_in_step = schedule.loop_left(from, to).is_none();
            let earlier = if is_only_way && is_in_step { none } else { self.b.read(self.flow.waiting[to]) };
            let all = self.b.or(earlier, lanes);
            self.b.write(self.flow.waiting[to], all);
        }
        self.feed_phis_on_leaving(later);
        Ok(())
    }

    /// The position of each successor, in order, with the lanes that go there; and whether they may go different ways.
    fn edges(&mut self, inst: &Inst) -> Result<(Vec<(usize, Value)>, bool)> {
        let exits = Exits::new(self.module, inst)?;
        let (mut edges, mut unmatched, mut varies) = (BTreeMap::new(), self.mask, false);
        let mut add = |lifter: &mut Self, label: Id, lanes: Value| {
            let sum = edges.entry(lifter.body.positions[&label]).or_insert(lanes);
            *sum = lifter.b.or(*sum, lanes);
        };
        for &(case, label) in &exits.cases {
            let selector = self.operand(inst.word(0)?)?;
            let matches = match (inst.op, selector.ty.scalar()?.bits()) {
                (Spv::Switch, bits) => {
                    self.b.op_imm(Op::Cmp(IntCmp::Eq), selector.single()?, case & u64::MAX >> (64 - bits))
                }
                _ => selector.boolean()?,
            };
            varies |= self.b.shape(matches) == Shape::Lanes;
            let taken = self.b.and(unmatched, matches);
            add(self, label, taken);
            unmatched = self.b.and_not(unmatched, taken);
        }
        exits.default.into_iter().for_each(|label| add(self, label, unmatched));
        let diverges = varies && edges.len() > 1;
        Ok((edges.into_iter().collect(), diverges))
    }
}
