//! What is known about a function's body before it is lifted.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirv::Op;
use wavecheck_ir::Refusal;
use wavecheck_simt::{Graph, Schedule, Source};

use super::promotion::{self, Promotion};
use crate::error::{Context, Error, Result, malformed};
use crate::frame::Frame;
use crate::module::{Function, Module};
use crate::parse::{Id, Inst, literal};

/// Here a block is a run of SPIR-V's blocks, each of which is the only way into the next.
pub struct Body {
    pub graph: Graph,
    /// For each position, the block and the index of each instruction that does something.
    places: Vec<Vec<(u32, u32)>>,
    /// The position of each reachable block, by its label.
    pub positions: FxHashMap<Id, usize>,
    pub promotion: Promotion,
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
                let crate::types::Scalar::Int(bits) = module.type_of(selector)?.scalar()? else {
                    return Err(malformed!("its selector is not an integer"));
                };
                let words = bits.div_ceil(32) as usize;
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
    pub fn new(module: &Module, function: &Function, frame: &Frame) -> Result<Body> {
        let mut successors = successors(module, function)?;
        let loops = if module.is_shader { structured_loops(function) } else { Vec::new() };
        let runs = join_runs(function, &mut successors, &loops);
        let held = on_the_way_out(function, &successors, &runs, &loops);
        let mut graph =
            Graph::holding(&successors, &held).map_err(|too_deep| Error::Unsupported(Refusal::new(too_deep)))?;
        let (mut positions, mut places) = (FxHashMap::default(), Vec::new());
        for (position, node) in graph.schedule.nodes.iter().enumerate() {
            let (mut run, last) = (Vec::new(), runs[node.block].last());
            for index in &runs[node.block] {
                let block = &function.blocks[*index];
                let insts = &block.insts[..block.insts.len() - usize::from(Some(index) != last)];
                let acting = (0..).zip(insts).filter(|(_, inst)| !module.is_remark(inst));
                run.extend(acting.map(|(at, _)| (*index as u32, at)));
                positions.insert(block.label, position);
            }
            graph.blocks.push((function.blocks[node.block].label, run.len()));
            places.push(run);
        }

        sink_next_values(function, &mut places);
        let mut body = Body { graph, places, positions, promotion: Default::default() };
        let mut returns = Vec::new();
        for position in 0..body.places.len() {
            for (index, inst) in (1..).zip(body.insts(function, position).collect::<Vec<_>>()) {
                match inst.op {
                    Op::Phi => body.phi(position, inst).at(inst)?,
                    Op::Store | Op::Variable if frame.pointers.contains_key(&promotion::stored_to(inst)) => {}
                    _ => inst.ids().for_each(|id| body.graph.used(id, (position, index))),
                }
                returns.extend(matches!(inst.op, Op::Return | Op::ReturnValue).then_some(position));
            }
        }
        body.graph.returns_once = returns == [body.places.len() - 1];
        promotion::promote(module, function, frame, &mut body)?;
        Ok(body)
    }

    /// The instructions of a block. The last is its terminator.
    pub fn insts<'f>(&self, function: &'f Function, position: usize) -> impl Iterator<Item = &'f Inst> {
        self.places[position].iter().map(|&(block, index)| &function.blocks[block as usize].insts[index as usize])
    }

    pub fn size(&self) -> usize {
        self.places.iter().map(Vec::len).sum()
    }

    fn phi(&mut self, to: usize, inst: &Inst) -> Result<()> {
        let mut edges = 0;
        for &[value, label] in inst.operands.as_chunks().0 {
            let Some(&from) = self.positions.get(&label) else { continue };
            if self.graph.predecessors[to].binary_search(&from).is_err() {
                return Err(malformed!("%{label} does not lead to its block"));
            }
            // LLVM names a block once for each case of a switch that comes from it.
            match self.graph.copies.get(&(from, to)).and_then(|copies| copies.last()) {
                Some(&(phi, earlier)) if phi == inst.id && earlier == Source::Whole(value) => continue,
                Some(&(phi, _)) if phi == inst.id => return Err(malformed!("it has two values for %{label}")),
                _ => self.graph.feed((from, to), inst.id, Source::Whole(value)),
            }
            edges += 1;
        }
        match edges == self.graph.predecessors[to].len() && to > 0 {
            true => Ok(()),
            false => Err(malformed!("it lacks a value for a block that leads to it")),
        }
    }
}

/// Moves the arithmetic that only feeds a phi to the end of its block. By then the phi's present value is often dead, so
/// that the next one can be computed straight into its register.
fn sink_next_values(function: &Function, places: &mut [Vec<(u32, u32)>]) {
    let others: FxHashSet<Id> = function.insts().filter(|inst| inst.op != Op::Phi).flat_map(Inst::ids).collect();
    for run in places {
        let Some(terminator) = run.pop() else { continue };
        run.sort_by_cached_key(|&(block, index)| {
            let inst = &function.blocks[block as usize].insts[index as usize];
            (Op::SNegate as u32..=Op::FDiv as u32).contains(&(inst.op as u32)) && !others.contains(&inst.id)
        });
        run.push(terminator);
    }
}

/// A block that stands earlier in the function than its dominator, which validation forbids.
pub fn misplaced_block(module: &Module, function: &Function) -> Option<usize> {
    let successors = successors(module, function).ok()?;
    let mut follows_its_source = vec![false; successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().filter(|&&to| to > from).for_each(|&to| follows_its_source[to] = true);
    }
    follows_its_source.iter().skip(1).find(|&&follows| !follows)?;
    // In an irreducible graph, the schedule's dominators are not the true ones.
    let schedule = Schedule::new(&successors).ok().filter(|it| it.loops.iter().all(|inner| !inner.irreducible))?;
    schedule.nodes.iter().find(|node| node.block < schedule.nodes[node.dominator].block).map(|node| node.block)
}

/// The indices of the blocks that each block leads to.
fn successors(module: &Module, function: &Function) -> Result<Vec<Vec<usize>>> {
    let indices: FxHashMap<Id, usize> = function.blocks.iter().map(|block| block.label).zip(0..).collect();
    let index = |label| match indices.get(&label) {
        Some(0) | None => Err(malformed!("%{label} is not a block that it may go to")),
        Some(&index) => Ok(index),
    };
    let targets = |terminator: &Inst| {
        let exits = Exits::new(module, terminator)?;
        let labels = exits.cases.iter().map(|case| case.1).chain(exits.default);
        let mut targets = labels.map(index).collect::<Result<Vec<_>>>()?;
        targets.sort_unstable();
        targets.dedup();
        Ok(targets)
    };
    function.blocks.iter().filter_map(|block| block.insts.last()).map(|inst| targets(inst).at(inst)).collect()
}

/// Whether it may matter which lanes run an instruction together.
fn may_cross_lanes(inst: &Inst) -> bool {
    inst.op == Op::FunctionCall
        || ["Group", "Subgroup", "Cooperative"].iter().any(|family| inst.name().starts_with(family))
}

/// The header and the merge block of each loop that a function declares, if its lanes can tell when they reconverge.
fn structured_loops(function: &Function) -> Vec<(usize, usize)> {
    let indices: FxHashMap<Id, usize> = function.blocks.iter().map(|block| block.label).zip(0..).collect();
    let merge = |(header, block): (usize, &crate::module::Block)| {
        let inst = block.insts.iter().rfind(|inst| inst.op == Op::LoopMerge)?;
        Some((header, *indices.get(inst.operands.first()?)?))
    };
    let loops = function.blocks.iter().enumerate().filter_map(merge);
    if function.insts().any(may_cross_lanes) { loops.collect() } else { Vec::new() }
}

/// The runs before a `break` or a `return` that cross lanes, each with its loop's header. A shader's lanes reconverge only
/// at the loop's merge block, so those that leave in different rounds must not meet here.
fn on_the_way_out(
    function: &Function,
    successors: &[Vec<usize>],
    runs: &[SmallVec<[usize; 1]>],
    loops: &[(usize, usize)],
) -> Vec<(usize, usize)> {
    let crosses =
        |run: &SmallVec<_>| run.iter().any(|&block: &usize| function.blocks[block].insts.iter().any(may_cross_lanes));
    let (crossing, mut held): (Vec<bool>, _) = (runs.iter().map(crosses).collect(), Vec::new());
    for &(header, merge) in loops {
        let (mut pending, mut seen) = (vec![header], FxHashSet::from_iter([header, merge]));
        while let Some(run) = pending.pop() {
            held.extend((run != header && crossing[run]).then_some((run, header)));
            pending.extend(successors[run].iter().filter(|&&next| seen.insert(next)));
        }
    }
    held
}

/// Gives the run that starts at each block, and makes `successors` lead from the start of one run to the next. The
/// header and the merge block of each of `loops` start one.
fn join_runs(
    function: &Function,
    successors: &mut [Vec<usize>],
    loops: &[(usize, usize)],
) -> Vec<SmallVec<[usize; 1]>> {
    let mut ways_in = vec![0; successors.len()];
    successors.iter().flatten().for_each(|&to| ways_in[to] += 1);
    loops.iter().flat_map(|&(header, merge)| [header, merge]).for_each(|block| ways_in[block] += 1);
    let follower = |(block, targets): (&crate::module::Block, &Vec<usize>)| {
        let &next = targets.first().filter(|_| block.insts.last().is_some_and(|inst| inst.op == Op::Branch))?;
        (ways_in[next] == 1 && function.blocks[next].insts.iter().all(|inst| inst.op != Op::Phi)).then_some(next)
    };
    let followers: Vec<Option<usize>> = function.blocks.iter().zip(&*successors).map(follower).collect();
    let mut runs: Vec<SmallVec<[usize; 1]>> = (0..followers.len()).map(|index| smallvec![index]).collect();
    followers.iter().flatten().for_each(|&follower| runs[follower].clear());
    for (start, run) in runs.iter_mut().enumerate().filter(|(_, run)| !run.is_empty()) {
        *run = std::iter::successors(Some(start), |&block| followers[block]).collect();
        successors.swap(start, run[run.len() - 1]);
    }
    runs
}
