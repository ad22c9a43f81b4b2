//! Blocks, branches and phis.

use std::collections::BTreeMap;

use spirv::Op as Spv;
use wavecheck_ir::{Block, Fault, FaultKind, IntCmp, Op, Reg, Shape, Terminator, Ty, Value};

use super::Lifter;
use super::body::Exits;
use super::values::Home;
use crate::error::{Result, malformed, unsupported};
use crate::parse::{Id, Inst};

impl<'p> Lifter<'p, '_> {
    /// Lays the blocks out in the schedule's order. One that no lane waits at is skipped, and a loop is run again for as
    /// long as any lane waits at its header.
    pub(super) fn function(&mut self) -> Result<()> {
        let (schedule, function) = (&self.body.schedule, self.function);
        self.begin(function.offset);
        let none = self.b.bool(false);
        for node in &schedule.nodes {
            let waiting = self.b.local(format!("at %{}", function.blocks[node.block].label), Ty::I1, Shape::Lanes);
            self.b.write(waiting, none);
            self.waiting.push(waiting);
        }
        let epilogue = self.prologue()?;

        let bodies: Vec<Block> = schedule.nodes.iter().map(|_| self.b.new_block()).collect();
        for (position, node) in schedule.nodes.iter().enumerate() {
            self.now = (position, 0);
            let after = self.b.new_block();
            if position > 0 {
                self.go_if_waiting(position, bodies[position], after);
                self.enter(bodies[position]);
            }
            self.block(&function.blocks[node.block].insts)?;
            self.leave(Terminator::Jump(after));
            self.b.switch_to(after);
            let ranges = schedule.loops_around(position).map(|index| &schedule.loops[index].body);
            for body in ranges.take_while(|body| body.end == position + 1) {
                let next = self.b.new_block();
                self.go_if_waiting(body.start, bodies[body.start], next);
                self.b.switch_to(next);
            }
        }
        self.epilogue(epilogue);
        Ok(())
    }

    fn go_if_waiting(&mut self, position: usize, then: Block, otherwise: Block) {
        let waiting = self.b.read(self.waiting[position]);
        let any = self.b.any(waiting);
        self.b.branch(any, then, otherwise);
    }

    fn block(&mut self, insts: &'p [Inst]) -> Result<()> {
        let mut at_start = true;
        let module = self.module;
        for (index, inst) in (1..).zip(insts).filter(|(_, inst)| !module.is_remark(inst)) {
            self.now.1 = index;
            self.begin(inst.offset);
            at_start &= inst.op == Spv::Phi;
            self.attempt(inst, |lifter| match inst.op {
                _ if at_start => lifter.phi(inst),
                _ if index == insts.len() => lifter.terminator(inst),
                _ => lifter.instruction(inst),
            })?;
        }
        Ok(())
    }

    fn phi(&mut self, inst: &Inst) -> Result<()> {
        let (position, mut homes) = (self.now.0, smallvec::SmallVec::new());
        let last_use = self.body.last_use.get(&inst.id).map_or(position, |last| last.0);
        let shape = if self.divergence.spans_rounds(position, last_use) { Shape::Lanes } else { Shape::Uniform };
        let is_join = self.divergence.is_join(position);
        for (index, leaf) in self.module.ty(inst.ty)?.leaves()?.iter().enumerate() {
            let (reg, fed) = self.phi_register((inst.id, index), leaf.scalar.ty(), is_join);
            // An edge may feed a uniform phi while other lanes still need the value that it had.
            homes.push(match fed {
                Shape::Lanes => Home::Register(reg),
                Shape::Uniform => {
                    let value = self.b.read(reg);
                    self.keep_as(format!("%{}", inst.id), value, shape)
                }
            });
        }
        self.define_kept(inst.id, homes);
        Ok(())
    }

    /// The register that feeds the leaf of a phi, which is per-lane from now on if it `diverges`.
    fn phi_register(&mut self, leaf: (Id, usize), ty: Ty, diverges: bool) -> (Reg, Shape) {
        if diverges && !self.divergence.is_divergent_phi(leaf) {
            self.divergence.phi_diverges(leaf, self.phis.remove(&leaf).is_some());
        }
        let shape = if self.divergence.is_divergent_phi(leaf) { Shape::Lanes } else { Shape::Uniform };
        (*self.phis.entry(leaf).or_insert_with(|| self.b.local(format!("%{}", leaf.0), ty, shape)), shape)
    }

    fn terminator(&mut self, inst: &Inst) -> Result<()> {
        let mut edges = BTreeMap::new();
        match inst.op {
            Spv::Return => self.give_back(None)?,
            Spv::ReturnValue => self.give_back(Some(inst.word(0)?))?,
            Spv::Unreachable => self.b.report(Fault::new(FaultKind::Trap, "reached OpUnreachable"), self.mask),
            Spv::Branch | Spv::BranchConditional | Spv::Switch => edges = self.conditions(inst)?,
            op => return Err(unsupported!("Op{op:?}")),
        }
        if edges.values().any(|&condition| self.b.shape(condition) == Shape::Lanes) {
            self.divergence.branch_diverges(self.now.0);
        }
        self.feed_phis(&edges)?;

        let none = self.b.bool(false);
        self.b.write(self.waiting[self.now.0], none);
        for (&to, &condition) in &edges {
            let (lanes, earlier) = (self.b.and(self.mask, condition), self.b.read(self.waiting[to]));
            let all = self.b.or(earlier, lanes);
            self.b.write(self.waiting[to], all);
        }
        Ok(())
    }

    /// For the position of each successor, when a lane goes there.
    fn conditions(&mut self, inst: &Inst) -> Result<BTreeMap<usize, Value>> {
        let exits = Exits::new(self.module, inst)?;
        let (mut edges, mut unmatched) = (BTreeMap::new(), self.b.bool(true));
        let mut add = |lifter: &mut Self, label: Id, condition: Value| {
            let sum = edges.entry(lifter.body.positions[&label]).or_insert(condition);
            *sum = lifter.b.or(*sum, condition);
        };
        for &(case, label) in &exits.cases {
            let selector = self.operand(inst.word(0)?)?;
            let matches = match (inst.op, selector.ty.scalar()?.bits()) {
                (Spv::Switch, bits) => {
                    self.b.op_imm(Op::Cmp(IntCmp::Eq), selector.single()?, case & u64::MAX >> (64 - bits))
                }
                _ => selector.boolean()?,
            };
            let taken = self.b.and(matches, unmatched);
            add(self, label, taken);
            unmatched = self.b.and_not(unmatched, matches);
        }
        exits.default.into_iter().for_each(|label| add(self, label, unmatched));
        Ok(edges)
    }

    /// Makes the copies of all the edges, as if at once.
    fn feed_phis(&mut self, edges: &BTreeMap<usize, Value>) -> Result<()> {
        let (from, body) = (self.now.0, self.body);
        let mut writes = Vec::new();
        for (&to, &condition) in edges {
            let Some(copies) = body.copies.get(&(from, to)) else { continue };
            let lanes = self.b.and(self.mask, condition);
            let mixed = self.divergence.is_join(to) || self.divergence.spans_rounds(from, to);
            // The lanes that go elsewhere may be written too if they cannot see it. That lets an op write its result
            // straight into the phi's register.
            let around = body.schedule.nodes[to].inner_loop.map(|index| &body.schedule.loops[index].body);
            let others_leave = around.filter(|&around| edges.range(around.clone()).nth(1).is_none());
            for &(phi, id) in copies {
                let last_use = body.last_use.get(&phi).map_or(to, |last| last.0);
                let unseen = to > from || others_leave.is_some_and(|around| around.contains(&last_use));
                let value = self.operand(id)?;
                if self.module.type_of(phi)?.check(&self.b, &value.leaves).is_err() {
                    return Err(malformed!("%{id} does not have the type of the phi %{phi}"));
                }
                for (index, &leaf) in value.leaves.iter().enumerate() {
                    let diverges = mixed || self.b.shape(leaf) == Shape::Lanes;
                    writes.push(match self.phi_register((phi, index), self.b.ty(leaf), diverges) {
                        (reg, Shape::Uniform) => (reg, leaf, self.b.any(lanes)),
                        (reg, Shape::Lanes) => (reg, leaf, if unseen { self.mask } else { lanes }),
                    });
                }
            }
        }
        writes.into_iter().for_each(|(reg, value, mask)| self.b.write_masked(reg, value, mask));
        Ok(())
    }
}
