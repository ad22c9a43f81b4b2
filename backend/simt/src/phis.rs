//! Phis. Each leaf of one has a register, which the edges into its block write for the lanes that take them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use wavecheck_ir::{Reg, Shape, Ty, Value};

use crate::{Home, Id, Leaves, Lowering, Moment, Source};

#[derive(Default)]
pub(crate) struct Phis {
    registers: FxHashMap<(Id, usize), Reg>,
    /// What the only back edge of the current block gives each of its phis.
    successors: FxHashMap<Id, Source>,
    /// The leaves that may be computed straight into the register of the phi that they feed: that register, the
    /// phi's position, and its last use.
    heirs: FxHashMap<(Id, usize), (Reg, usize, Moment)>,
}

/// A copy on an edge that leaves a loop. It is made only in the rounds in which a lane does leave.
pub(crate) struct LateCopy {
    register: Reg,
    value: Home,
    lanes: Home,
}

impl Lowering<'_, '_> {
    pub(crate) fn start_phis(&mut self) {
        let (graph, position) = (self.wave.graph, self.wave.now.0);
        self.wave.phis.successors.clear();
        if graph.schedule.nodes[position].back_edges == 1 && !self.wave.divergence.is_tangled(position) {
            let copies = graph.predecessors[position].last().and_then(|&latch| graph.copies.get(&(latch, position)));
            self.wave.phis.successors.extend(copies.into_iter().flatten().copied());
        }
    }

    /// Defines a phi of the current block, whose leaves have these types.
    pub fn phi(&mut self, id: Id, types: impl IntoIterator<Item = Ty>) {
        let (position, mut homes) = (self.wave.now.0, SmallVec::new());
        let last_use = self.wave.graph.last_use.get(&id).copied().unwrap_or(self.wave.now);
        let is_join = self.wave.divergence.is_join(position);
        for (index, ty) in types.into_iter().enumerate() {
            let (reg, shape) = self.phi_register((id, index), ty, is_join);
            if shape == Shape::Uniform {
                // An edge may feed it while other lanes still need the value that it had.
                let value = self.b.read(reg);
                homes.push(self.lodge(id, value, last_use));
                continue;
            }
            homes.push([Home::Register(reg); 2]);
            if self.wave.graph.schedule.nodes[position].back_edges > 0 {
                self.wave.values.expires.insert(reg, last_use);
            }
            let heir = self.wave.phis.successors.get(&id).and_then(|source| source.leaf(index));
            self.wave.phis.heirs.extend(heir.map(|heir| (heir, (reg, position, last_use))));
        }
        self.define_kept(id, homes);
    }

    /// The register of a phi whose next value is this leaf, if nothing needs its present value any more.
    pub(crate) fn inheritance(&self, leaf: (Id, usize), ty: Ty) -> Option<Reg> {
        let (&(reg, header, last_use), nodes) = (self.wave.phis.heirs.get(&leaf)?, &self.wave.graph.schedule.nodes);
        let is_free = last_use <= self.wave.now && nodes[header].inner_loop == nodes[self.wave.now.0].inner_loop;
        (is_free && ty != Ty::I1).then_some(reg)
    }

    /// The register of the leaf of a phi, which is per-lane from now on if it `diverges`.
    fn phi_register(&mut self, leaf: (Id, usize), ty: Ty, diverges: bool) -> (Reg, Shape) {
        if diverges && !self.wave.divergence.is_divergent_phi(leaf) {
            self.wave.divergence.phi_diverges(leaf, self.wave.phis.registers.remove(&leaf).is_some());
        }
        let shape = if self.wave.divergence.is_divergent_phi(leaf) { Shape::Lanes } else { Shape::Uniform };
        let name = self.name(leaf.0);
        (*self.wave.phis.registers.entry(leaf).or_insert_with(|| self.b.local(name, ty, shape)), shape)
    }

    /// Makes the copies of all the edges as if at once, but for those that it returns. `edges` has the position that
    /// each leads to, in order, and the lanes that take it.
    pub(crate) fn feed_phis(&mut self, edges: &[(usize, Value)], operands: Vec<Leaves>) -> Vec<LateCopy> {
        let mut operands = operands.into_iter();
        let (from, graph) = (self.wave.now.0, self.wave.graph);
        let (mut writes, mut leaving) = (Vec::new(), Vec::new());
        for &(to, lanes) in edges {
            let Some(copies) = graph.copies.get(&(from, to)) else { continue };
            let mixed = self.wave.divergence.is_join(to) || self.wave.divergence.spans_rounds(from, to);
            // The lanes that go elsewhere may be written too if they cannot see it. That lets an op write its result
            // straight into the phi's register.
            let around = graph.schedule.nodes[to].inner_loop.map(|index| &graph.schedule.loops[index].body);
            let before = |end: usize| edges.partition_point(|edge| edge.0 < end);
            let others_leave = around.filter(|around| {
                before(around.end) - before(around.start) == 1 && !self.wave.divergence.is_tangled(to)
            });
            for &(phi, source) in copies {
                let last_use = graph.last_use.get(&phi).map_or(to, |last| last.0);
                let unseen = to > from || others_leave.is_some_and(|around| around.contains(&last_use));
                for (index, leaf) in operands.next().into_iter().flatten().enumerate() {
                    let diverges = mixed || self.b.shape(leaf) == Shape::Lanes;
                    let home = source.leaf(index).and_then(|leaf| self.home_of(leaf));
                    match self.phi_register((phi, index), self.b.ty(leaf), diverges) {
                        (reg, Shape::Uniform) if edges.len() == 1 => writes.push((reg, leaf, self.b.bool(true))),
                        (reg, Shape::Uniform) => writes.push((reg, leaf, self.b.any(lanes))),
                        (reg, _) if home == Some(Home::Register(reg)) => {}
                        (reg, _) if graph.schedule.loop_left(from, to).is_some() => {
                            leaving.push((reg, leaf, lanes, home));
                        }
                        (reg, _) => writes.push((reg, leaf, if unseen { *self.mask } else { lanes })),
                    }
                }
            }
        }

        let written: FxHashSet<Reg> = writes.iter().map(|w| w.0).chain(leaving.iter().map(|copy| copy.0)).collect();
        let (mut later, mut kept_lanes) = (Vec::new(), FxHashMap::default());
        for (register, leaf, lanes, home) in leaving {
            let value = match home {
                _ if self.b.shape(leaf) == Shape::Uniform => self.keep(leaf),
                Some(home @ Home::Register(reg)) if !written.contains(&reg) => home,
                _ => {
                    writes.push((register, leaf, lanes));
                    continue;
                }
            };
            let lanes = *kept_lanes.entry(lanes).or_insert_with(|| {
                let reg = self.b.local(".leaving", Ty::I1, Shape::Lanes);
                self.b.write(reg, lanes);
                Home::Register(reg)
            });
            later.push(LateCopy { register, value, lanes });
        }
        writes.into_iter().for_each(|(reg, value, mask)| self.b.write_masked(reg, value, mask));
        later
    }

    pub(crate) fn feed_phis_on_leaving(&mut self, copies: Vec<LateCopy>) {
        if copies.is_empty() {
            return;
        }
        let mut leaving = self.b.bool(false);
        for copy in &copies {
            let lanes = self.fetch(copy.lanes);
            leaving = self.b.or(leaving, lanes);
        }
        let (any, copying, done) = (self.b.any(leaving), self.b.new_block(), self.b.new_block());
        self.put_away();
        self.b.branch(any, copying, done);
        self.b.switch_to(copying);
        for LateCopy { register, value, lanes } in copies {
            let (lanes, value) = (self.fetch(lanes), self.fetch(value));
            self.b.write_masked(register, value, lanes);
        }
        self.put_away();
        self.b.jump(done);
        self.b.switch_to(done);
    }
}
