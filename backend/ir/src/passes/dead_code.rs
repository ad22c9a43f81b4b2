//! Removes writes to wave registers that nothing can read, and then whatever only they needed.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, BlockData, Function, Kind, Reg, Registers, Terminator, Value};

/// A bit for each wave register.
#[derive(Clone, Default, PartialEq)]
struct Live(Vec<u64>);

impl Live {
    fn contains(&self, index: u32) -> bool {
        self.0[index as usize / 64] >> (index % 64) & 1 != 0
    }

    fn set(&mut self, index: u32, is_live: bool) {
        let word = &mut self.0[index as usize / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(is_live) << (index % 64);
    }
}

pub(super) fn run(function: &mut Function, registers: &Registers) {
    let (kept, _) = solve(function, registers);
    for &block in &function.layout {
        let mut kept = kept[block].iter();
        function.blocks[block].insts.retain(|_| kept.next() == Some(&true));
    }
}

/// The wave registers whose contents at the function's start may be read, by it or by other code. Each has a bit.
pub fn live_at_entry(function: &Function, registers: &Registers) -> Vec<u64> {
    solve(function, registers).1.0
}

/// Which instructions of each block matter, and what is live at the function's start. Other code may read any wave
/// register, so only the end of the wave leaves none live.
fn solve(function: &Function, registers: &Registers) -> (SecondaryMap<Block, Vec<bool>>, Live) {
    let words = registers.all().len().div_ceil(64);
    let mut predecessors = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &block in &function.layout {
        let successors = function.blocks[block].terminator.iter().flat_map(Terminator::successors);
        successors.for_each(|next| predecessors[next].push(block));
    }
    let mut at_start = SecondaryMap::with_default(Live(vec![0; words]));
    let (mut pending, mut is_pending) = (function.layout.clone(), SecondaryMap::with_default(true));
    // Both of these only grow, so each holds what the last visit to its block found.
    let (mut used, mut kept) = (EntitySet::new(), SecondaryMap::<Block, Vec<bool>>::new());
    while let Some(block) = pending.pop() {
        is_pending[block] = false;
        let data = &function.blocks[block];
        let mut live = at_end(data, &at_start, words);
        kept[block] = needed(function, data, &mut live, &mut used);
        if live != at_start[block] {
            at_start[block] = live;
            pending.extend(predecessors[block].iter().filter(|&&it| !std::mem::replace(&mut is_pending[it], true)));
        }
    }
    (kept, function.layout.first().map_or_else(Live::default, |&entry| at_start[entry].clone()))
}

/// Which of a block's instructions matter. Turns `live` from what is live at its end into that at its start.
fn needed(function: &Function, block: &BlockData, live: &mut Live, used: &mut EntitySet<Value>) -> Vec<bool> {
    used.extend(block.terminator.iter().flat_map(Terminator::operands));
    // For each register, the mask of a write that follows with no read between.
    let mut covered = FxHashMap::default();
    let mut needed = vec![false; block.insts.len()];
    for (inst, is_needed) in block.insts.iter().zip(&mut needed).rev() {
        *is_needed = match inst.kind {
            Kind::Write(Reg::Wave(index)) => {
                let was_live = live.contains(index);
                match inst.mask.filter(|&mask| function.values[mask].constant != Some(1)) {
                    Some(mask) => was_live && covered.insert(index, mask) != Some(mask),
                    None => {
                        live.set(index, false);
                        was_live
                    }
                }
            }
            _ => !inst.kind.is_pure() || inst.results.iter().any(|&result| used.contains(result)),
        };
        if !*is_needed {
            continue;
        }
        used.extend(inst.args.iter().copied().chain(inst.mask));
        for reg in inst.kind.registers().filter(|_| !inst.kind.writes_registers()) {
            if let Reg::Wave(index) = reg {
                live.set(index, true);
                covered.remove(&index);
            }
        }
    }
    needed
}

fn at_end(block: &BlockData, at_start: &SecondaryMap<Block, Live>, words: usize) -> Live {
    if matches!(block.terminator, Some(Terminator::Call { .. } | Terminator::Leave { .. } | Terminator::Return)) {
        return Live(vec![u64::MAX; words]);
    }
    let mut live = Live(vec![0; words]);
    for next in block.terminator.iter().flat_map(Terminator::successors) {
        live.0.iter_mut().zip(&at_start[next].0).for_each(|(word, more)| *word |= more);
    }
    live
}
