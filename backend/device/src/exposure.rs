//! Which wave registers a function might read before anything has written them. Only those need garbage.

use rustc_hash::{FxHashMap, FxHashSet};
use wavecheck_ir::{Builtin, Function, Inst, Kind, Reg, Shape, Terminator, Ty, Value};
use wavecheck_jit::{Layout, Slot};

pub(crate) struct Exposure {
    /// The wave registers that the function mentions, one bit for each.
    pub mentioned: Vec<u64>,
    /// Those whose earlier contents it might see, with their indices: in a partial wave, and in a full one.
    pub exposed: [Vec<(u32, Slot)>; 2],
}

impl Exposure {
    pub fn of(function: &Function, layout: &Layout) -> Exposure {
        let mut mentioned = vec![0; layout.slots.len().div_ceil(64)];
        let registers =
            function.insts().flat_map(|inst| inst.kind.registers()).chain(function.preserved.iter().copied());
        let mut is_new = |index: &u32| {
            let (word, bit) = (&mut mentioned[*index as usize / 64], 1 << (index % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        let indices: Vec<u32> = registers.filter_map(wave_index).filter(&mut is_new).collect();
        let exposed = [false, true].map(|is_full| {
            let hidden = set_at_once(function, is_full);
            let shown = indices.iter().filter(|&&index| !hidden.contains(&Reg::Wave(index)));
            shown.map(|&index| (index, layout.slots[index as usize])).collect()
        });
        Exposure { mentioned, exposed }
    }
}

pub(crate) fn wave_index(reg: Reg) -> Option<u32> {
    if let Reg::Wave(index) = reg { Some(index) } else { None }
}

/// The registers that the function writes whole, before it reads them and before it first branches.
fn set_at_once(function: &Function, is_full: bool) -> FxHashSet<Reg> {
    let mut seen = FxHashSet::from_iter(function.preserved.iter().copied());
    let (mut set, mut visited) = (FxHashSet::default(), FxHashSet::default());
    let mut known = Known { function, is_full, values: FxHashMap::default(), registers: FxHashMap::default() };
    let mut next = function.layout.first().copied();
    while let Some(block) = next.filter(|&block| visited.insert(block)).map(|block| &function.blocks[block]) {
        for inst in &block.insts {
            let is_whole = inst.mask.is_none_or(|mask| known.lanes(mask) == Some(function.all_lanes()));
            let first_mentions = inst.kind.registers().filter(|&reg| seen.insert(reg));
            set.extend(first_mentions.filter(|_| is_whole && matches!(inst.kind, Kind::Write(_))));
            known.step(inst);
        }
        next = if let Some(Terminator::Jump(target)) = block.terminator { Some(target) } else { None };
    }
    set
}

/// Enough constant propagation to follow the live lanes into a guest's own mask register, and out again.
struct Known<'a> {
    function: &'a Function,
    is_full: bool,
    values: FxHashMap<Value, u64>,
    registers: FxHashMap<Reg, Option<u64>>,
}

impl Known<'_> {
    fn bits(&self, value: Value) -> Option<u64> {
        self.function.values[value].constant.or_else(|| self.values.get(&value).copied())
    }

    fn lanes(&self, mask: Value) -> Option<u64> {
        let is_uniform = self.function.values[mask].shape == Shape::Uniform;
        self.bits(mask).map(|bits| if is_uniform { bits * self.function.all_lanes() } else { bits })
    }

    fn step(&mut self, inst: &Inst) {
        let data = |value: Value| self.function.values[value];
        let bits = match (&inst.kind, &inst.args[..]) {
            (Kind::Builtin(Builtin::LiveLanes), _) => self.is_full.then(|| self.function.all_lanes()),
            (Kind::MaskToBits, &[mask]) => self.lanes(mask),
            (Kind::BitsToMask, &[bits]) => self.bits(bits).map(|bits| bits & self.function.all_lanes()),
            (Kind::Read(reg), _) => self.registers.get(reg).copied().flatten(),
            (&Kind::Op(op), args) if data(inst.results[0]).shape == Shape::Uniform => {
                let operand = |nth: usize| self.bits(*args.get(nth).unwrap_or(&args[0]));
                let operands = || Some([operand(0)?, operand(1)?, operand(2)?]);
                operands().and_then(|operands| op.evaluate(data(args[op.controlling_operand()]).ty, operands))
            }
            (&Kind::Write(reg), &[value]) if inst.mask.is_none() && data(value).ty != Ty::I1 => {
                self.registers.insert(reg, self.bits(value));
                None
            }
            (other, _) => {
                self.registers.extend(other.registers().filter(|_| other.writes_registers()).map(|reg| (reg, None)));
                None
            }
        };
        self.values.extend(inst.results.first().copied().zip(bits));
    }
}
