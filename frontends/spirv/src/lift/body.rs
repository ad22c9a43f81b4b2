//! What is known about a function's body before it is lifted.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::cfg::Schedule;
use crate::error::{Context, Result, malformed};
use crate::module::{Function, Module};
use crate::parse::{Id, Inst, literal};

pub struct Body {
    pub schedule: Schedule,
    /// The position of each reachable block, by its label.
    pub positions: FxHashMap<Id, usize>,
    /// For each edge, as a pair of positions, the phis that it feeds and the values that it gives them.
    pub copies: FxHashMap<(usize, usize), Vec<(Id, Id)>>,
    /// The position and the number, from 1, of the last instruction to use each value. A phi uses its values on its edges.
    pub last_use: FxHashMap<Id, (usize, usize)>,
}

/// Where a terminator leads.
pub struct Exits {
    /// Each value of the selector that has a target of its own.
    pub cases: Vec<(u64, Id)>,
    pub default: Option<Id>,
}

impl Exits {
    pub fn new(module: &Module, terminator: &Inst) -> Result<Exits> {
        let (cases, default) = match (terminator.op, &terminator.operands[..]) {
            (Op::Branch, &[target]) => (Vec::new(), target),
            (Op::BranchConditional, &[_, then, otherwise, ..]) => (vec![(1, then)], otherwise),
            (Op::Switch, &[selector, default, ref cases @ ..]) => {
                let words = module.type_of(selector)?.scalar()?.bits().div_ceil(32) as usize;
                if !cases.len().is_multiple_of(words + 1) {
                    return Err(malformed!("its cases do not have the width of its selector"));
                }
                (cases.chunks(words + 1).map(|case| (literal(&case[..words]), case[words])).collect(), default)
            }
            (Op::Branch, _) => return Err(malformed!("it has too many operands")),
            _ => return Ok(Exits { cases: Vec::new(), default: None }),
        };
        Ok(Exits { cases, default: Some(default) })
    }
}

impl Body {
    pub fn new(module: &Module, function: &Function) -> Result<Body> {
        let indices: FxHashMap<Id, usize> = function.blocks.iter().map(|block| block.label).zip(0..).collect();
        let successors = |terminator: &Inst| {
            let exits = Exits::new(module, terminator)?;
            let index = |label| match indices.get(&label) {
                Some(0) | None => Err(malformed!("%{label} is not a block that it may go to")),
                Some(&index) => Ok(index),
            };
            let mut targets =
                exits.cases.iter().map(|case| case.1).chain(exits.default).map(index).collect::<Result<Vec<_>>>()?;
            targets.sort_unstable();
            targets.dedup();
            Ok(targets)
        };
        let terminators = function.blocks.iter().filter_map(|block| block.insts.last());
        let successors = terminators.map(|inst| successors(inst).at(inst)).collect::<Result<Vec<_>>>()?;
        let schedule = Schedule::new(&successors)?;
        let positions =
            indices.iter().filter_map(|(&label, &index)| Some((label, schedule.position[index]?))).collect();

        let mut body = Body { schedule, positions, copies: FxHashMap::default(), last_use: FxHashMap::default() };
        for position in 0..body.schedule.nodes.len() {
            let block = &function.blocks[body.schedule.nodes[position].block];
            for (index, inst) in (1..).zip(&block.insts).filter(|(_, inst)| !module.is_remark(inst)) {
                match inst.op {
                    Op::Phi => body.phi(function, &successors, position, inst).at(inst)?,
                    _ => inst.ids().for_each(|id| body.used(id, (position, index))),
                }
            }
        }
        Ok(body)
    }

    fn used(&mut self, id: Id, at: (usize, usize)) {
        let last = self.last_use.entry(id).or_default();
        *last = at.max(*last);
    }

    fn phi(&mut self, function: &Function, successors: &[Vec<usize>], to: usize, inst: &Inst) -> Result<()> {
        let mut edges = 0;
        for &[value, label] in inst.operands.as_chunks().0 {
            let Some(&from) = self.positions.get(&label) else { continue };
            let source = self.schedule.nodes[from].block;
            if successors[source].binary_search(&self.schedule.nodes[to].block).is_err() {
                return Err(malformed!("%{label} does not lead to its block"));
            }
            // LLVM names a block once for each case of a switch that comes from it.
            let copies = self.copies.entry((from, to)).or_default();
            match copies.last() {
                Some(&(phi, earlier)) if phi == inst.id && earlier == value => continue,
                Some(&(phi, _)) if phi == inst.id => return Err(malformed!("it has two values for %{label}")),
                _ => copies.push((inst.id, value)),
            }
            self.used(value, (from, function.blocks[source].insts.len()));
            edges += 1;
        }
        let node = &self.schedule.nodes[to];
        match edges == node.forward_edges + node.back_edges && to > 0 {
            true => Ok(()),
            false => Err(malformed!("it lacks a value for a block that leads to it")),
        }
    }
}
