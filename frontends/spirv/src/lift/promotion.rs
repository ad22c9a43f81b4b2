//! Puts the variables that need no address into SSA form, so that they cost no more than any other value.
//!
//! Each leaf of such a variable is a *cell*. A store does nothing, a load names the values that were stored, and a
//! cell gets a phi where different stores meet, if a load needs one there. Dominance is that of the forward edges, so
//! a loop's header gets its phis by a rule of its own.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use wavecheck_simt::{Moment, Schedule, Source};

use super::body::Body;
use crate::error::{Context, Result, malformed};
use crate::frame::Frame;
use crate::module::{Function, Module};
use crate::parse::{ID_LIMIT, Id, Inst};
use crate::types::{Scalar, Type};

#[derive(Default)]
pub struct Promotion {
    /// What each leaf of a load's result is.
    pub loads: FxHashMap<Id, SmallVec<[Source; 1]>>,
    /// The cells' phis, by position. Their ids lie above all those of the module.
    pub phis: FxHashMap<usize, Vec<Id>>,
    /// The type of each of them, and its variable.
    cells: Vec<(Scalar, Id)>,
}

impl Promotion {
    /// The type and the variable of `id`, if it is the phi of a cell.
    pub fn phi(&self, id: Id) -> Option<(Scalar, Id)> {
        self.cells.get(id.checked_sub(ID_LIMIT)? as usize).copied()
    }
}

/// How one cell is used.
#[derive(Default)]
struct Cell {
    /// What each block that stores to it leaves there.
    stores: BTreeMap<usize, Source>,
    /// The loads that get what it holds as their block starts: when, the result, and its leaf.
    exposed: Vec<(Moment, Id, usize)>,
}

/// The pointer that an `OpStore` writes through, or that an `OpVariable` initialises.
pub fn stored_to(inst: &Inst) -> Id {
    if inst.op == Op::Variable { inst.id } else { inst.operands[0] }
}

pub fn promote(module: &Module, function: &Function, frame: &Frame, body: &mut Body) -> Result<()> {
    let mut cells: BTreeMap<(Id, usize), Cell> = BTreeMap::new();
    for position in 0..body.graph.schedule.nodes.len() {
        for (index, inst) in (1..).zip(body.insts(function, position).collect::<Vec<_>>()) {
            survey(module, frame, body, &mut cells, (position, index), inst).at(inst)?;
        }
    }
    cells.retain(|_, cell| !cell.exposed.is_empty());
    if cells.is_empty() {
        return Ok(());
    }
    let meetings = Meetings::new(body);
    for (&(variable, leaf), cell) in &cells {
        let scalar = frame.promoted[&variable].leaves[leaf].scalar;
        let mut sites = Sites::new(&body.graph.schedule, &meetings, cell, (scalar, variable));
        for &(moment, load, leaf) in &cell.exposed {
            let source = sites.at_start(body, moment.0);
            source.id().into_iter().for_each(|id| body.graph.used(id, moment));
            body.promotion.loads.entry(load).or_default()[leaf] = source;
        }
        while let Some((position, phi)) = sites.unfed.pop() {
            for from in body.graph.predecessors[position].clone() {
                let source = sites.at_end(body, from);
                body.graph.feed((from, position), phi, source);
            }
        }
    }
    Ok(())
}

/// Notes what `inst` does to the cells.
fn survey(
    module: &Module,
    frame: &Frame,
    body: &mut Body,
    cells: &mut BTreeMap<(Id, usize), Cell>,
    now: Moment,
    inst: &Inst,
) -> Result<()> {
    let touched = |pointer: Id, ty: &Type| {
        let (variable, offset) = frame.pointers[&pointer];
        let leaves = frame.promoted[&variable].select(offset, ty);
        let leaves = leaves.ok_or_else(|| malformed!("the value does not fit the variable %{variable}"))?;
        Result::Ok(leaves.into_iter().map(move |leaf| (variable, leaf)).enumerate())
    };
    let is_cell = |pointer| frame.pointers.get(&pointer).is_some_and(|&(id, _)| module.builtin(id).is_none());
    match (inst.op, inst.operands.get(1)) {
        (Op::Store | Op::Variable, Some(&value)) if is_cell(stored_to(inst)) => {
            for (leaf, key) in touched(stored_to(inst), module.type_of(value)?)? {
                cells.entry(key).or_default().stores.insert(now.0, Source::Leaf(value, leaf));
            }
        }
        (Op::Load, _) if is_cell(inst.operands[0]) => {
            let mut sources = SmallVec::new();
            for (leaf, key) in touched(inst.operands[0], module.ty(inst.ty)?)? {
                let cell = cells.entry(key).or_default();
                let stored = cell.stores.get(&now.0).copied();
                match stored.and_then(Source::id) {
                    Some(id) => body.graph.used(id, now),
                    None => cell.exposed.push((now, inst.id, leaf)),
                }
                sources.push(stored.unwrap_or(Source::Undefined));
            }
            body.promotion.loads.insert(inst.id, sources);
        }
        _ => {}
    }
    Ok(())
}

/// Where what one block stores can meet what others do.
struct Meetings {
    /// For each position, its dominance frontier, and the header of the next loop out.
    after: Vec<SmallVec<[usize; 2]>>,
    /// The headers of irreducible loops, at which values can meet that were all stored outside.
    always: Vec<usize>,
}

impl Meetings {
    fn new(body: &Body) -> Meetings {
        let schedule = &body.graph.schedule;
        let mut after = vec![SmallVec::<[usize; 2]>::new(); schedule.nodes.len()];
        for (to, predecessors) in body.graph.predecessors.iter().enumerate() {
            for mut runner in predecessors.iter().copied().filter(|&from| from < to) {
                while runner != schedule.nodes[to].dominator && after[runner].last() != Some(&to) {
                    after[runner].push(to);
                    runner = schedule.nodes[runner].dominator;
                }
            }
        }
        for (position, after) in after.iter_mut().enumerate() {
            let headers = schedule.loops_around(position).map(|index| schedule.loops[index].body.start);
            after.extend(headers.take(2));
        }
        let irreducible = schedule.loops.iter().filter(|inner| inner.irreducible);
        Meetings { after, always: irreducible.map(|inner| inner.body.start).collect() }
    }
}

/// The blocks that give one cell a new value, by a store or by a phi.
struct Sites<'a> {
    cell: &'a Cell,
    describes: (Scalar, Id),
    /// The positions where stores meet, each with its phi once something has needed it.
    phis: FxHashMap<usize, Option<Id>>,
    /// Every site in the preorder of the dominator tree, with the index of the nearest one that dominates it.
    tree: Vec<(usize, Option<usize>)>,
    unfed: Vec<(usize, Id)>,
}

impl<'a> Sites<'a> {
    fn new(schedule: &Schedule, meetings: &Meetings, cell: &'a Cell, describes: (Scalar, Id)) -> Self {
        let mut phis: FxHashMap<usize, Option<Id>> = meetings.always.iter().map(|&header| (header, None)).collect();
        let mut sites: Vec<usize> = cell.stores.keys().chain(&meetings.always).copied().collect();
        let mut next = 0;
        while let Some(&site) = sites.get(next) {
            sites.extend(meetings.after[site].iter().filter(|&&meeting| phis.insert(meeting, None).is_none()));
            next += 1;
        }
        sites.sort_unstable_by_key(|&site| schedule.preorder(site));
        sites.dedup();
        let mut this = Sites { cell, describes, phis, tree: Vec::new(), unfed: Vec::new() };
        for site in sites {
            this.tree.push((site, this.nearest(schedule, site)));
        }
        this
    }

    /// The index in the tree of the last site that dominates `position`.
    fn nearest(&self, schedule: &Schedule, position: usize) -> Option<usize> {
        let before = self.tree.partition_point(|&(site, _)| schedule.preorder(site) <= schedule.preorder(position));
        let mut ancestors = std::iter::successors(before.checked_sub(1), |&index| self.tree[index].1);
        ancestors.find(|&index| schedule.dominates(self.tree[index].0, position))
    }

    fn at_end(&mut self, body: &mut Body, position: usize) -> Source {
        let Some(index) = self.nearest(&body.graph.schedule, position) else { return Source::Undefined };
        let site = self.tree[index].0;
        self.cell.stores.get(&site).copied().unwrap_or_else(|| self.at_start(body, site))
    }

    fn at_start(&mut self, body: &mut Body, position: usize) -> Source {
        match self.phis.get_mut(&position) {
            Some(phi) => Source::Whole(*phi.get_or_insert_with(|| {
                let id = ID_LIMIT + body.promotion.cells.len() as Id;
                body.promotion.cells.push(self.describes);
                body.graph.variables.insert(id, self.describes.1);
                body.promotion.phis.entry(position).or_default().push(id);
                self.unfed.push((position, id));
                id
            })),
            None if position == 0 => Source::Undefined,
            None => self.at_end(body, body.graph.schedule.nodes[position].dominator),
        }
    }
}
