//! Follows the values of racing loads, to see whether anything uses them.
//!
//! A value is used when it gets to memory that is not private, to an address, to the choice of the lanes that do
//! something, or to a branch. Until then it is only carried along: by ops, registers and spills, lane by lane.

use rustc_hash::FxHashMap;
use wavecheck_ir::{Function, Inst, Kind, Op, Origin, Reg, Shape, Ty, Value};
use wavecheck_jit::{Site, lanes_of};

use super::races::RacingLoads;
use crate::event::{Action, Event, Place, Who};

/// What depends on such a load: the lanes of a per-lane value, or the bits of a uniform one, since a guest keeps masks
/// in those.
type Taint = u64;

pub(crate) struct Uses<'a> {
    loads: &'a RacingLoads,
    /// The one instruction among them to follow.
    origin: Origin,
    function: Option<&'a Function>,
    depth: usize,
    values: FxHashMap<Value, Taint>,
    /// By wave. A local register is known by the depth of its frame too.
    registers: FxHashMap<(u32, Reg, usize), Taint>,
    /// By wave and word of its private memory.
    spills: FxHashMap<(u32, u64), bool>,
    /// For each word of the access at hand, its tainted lanes.
    words: [Taint; 16],
    pub is_used: bool,
}

impl<'a> Uses<'a> {
    pub fn new(loads: &'a RacingLoads, origin: Origin) -> Uses<'a> {
        let (values, registers, spills) = Default::default();
        Uses { loads, origin, function: None, depth: 0, values, registers, spills, words: [0; 16], is_used: false }
    }

    pub fn start_group(&mut self) {
        self.registers.clear();
        self.spills.clear();
    }

    pub fn enter(&mut self, function: Option<&'a Function>, depth: usize) {
        (self.function, self.depth) = (function, depth);
    }

    /// A store has been observed before its accesses happen, and a load is observed after them.
    pub fn access(&mut self, who: Who, event: &Event, barriers: u32, wave_size: u64) {
        for byte in 0..u64::from(event.bytes) {
            let (place, word) = (event.place.after(byte), &mut self.words[byte as usize / 4]);
            let spill = match place {
                Place::Private(at) => Some((who.wave, at / 4 * wave_size + u64::from(who.lane))),
                Place::Scratch(at) => Some((who.wave, at / 4)),
                Place::Global(_) | Place::Shared(_) => None,
            };
            let is_tainted = *word >> who.lane & 1 != 0;
            match (event.action, spill) {
                (Action::Store { .. }, None) => self.is_used |= is_tainted,
                (Action::Store { .. }, Some(spill)) => {
                    let is_whole = event.bytes >= 4 && event.place.offset().is_multiple_of(4);
                    let old = self.spills.entry(spill).or_default();
                    *old = is_tainted || *old && !is_whole;
                }
                (_, Some(spill)) => *word |= u64::from(self.spills.get(&spill) == Some(&true)) << who.lane,
                (_, None) => {
                    let races = event.origin == self.origin && self.loads.contains(self.origin, place, who, barriers);
                    *word |= u64::from(races) << who.lane;
                }
            }
        }
    }

    /// Is shown each instruction. `operand` gives a lane of its operands.
    pub fn observe(&mut self, wave: u32, site: &Site, mask: u64, operand: impl Fn(usize, usize) -> u64) {
        let (Some(function), Some(observed)) = (self.function, site.observed) else { return };
        let block = &function.blocks[observed.block];
        let (inst, all) = (&block.insts[observed.index], function.all_lanes());
        let is_uniform = |value: Value| function.values[value].shape == Shape::Uniform;
        let taint = |value: Value| self.values.get(&value).copied().unwrap_or(0);
        let lanes = |value: Value| if is_uniform(value) && taint(value) != 0 { all } else { taint(value) };
        let (mask, chooser) = inst.mask.map_or((all, 0), |chooser| (mask, lanes(chooser)));
        let any_operand = inst.args.iter().fold(0, |sum, &arg| sum | lanes(arg));
        let holder = |reg| (wave, reg, if matches!(reg, Reg::Local(_)) { self.depth } else { 0 });
        let held = |reg| self.registers.get(&holder(reg)).copied().unwrap_or(0);
        let everything = |taint: Taint| if taint != 0 { u64::MAX } else { 0 };
        let size = function.wave_size as usize;

        let mut results = [0; wavecheck_ir::WaveRoutine::MAX_RESULTS];
        match inst.kind {
            Kind::Op(op) if is_uniform(inst.results[0]) => {
                results[0] = bits(op, inst, function, taint, |index| operand(index, 0))
            }
            Kind::Op(op) => {
                // The lanes in which one operand decides the result alone.
                let ones = function.values[inst.results[0]].ty.ones();
                let is = |index, bits| {
                    lanes_of(any_operand)
                        .filter(|&lane| operand(index, lane) == bits)
                        .map(|lane| 1 << lane)
                        .sum::<u64>()
                };
                let decides = |index, bits| is(index, bits) & !lanes(inst.args[index]);
                results[0] = match op {
                    Op::Select => lanes(inst.args[0]) | is(0, 1) & lanes(inst.args[1]) | is(0, 0) & lanes(inst.args[2]),
                    Op::And => any_operand & !(decides(0, 0) | decides(1, 0)),
                    Op::Or => any_operand & !(decides(0, ones) | decides(1, ones)),
                    Op::AndNot => any_operand & !(decides(0, 0) | decides(1, ones)),
                    _ => any_operand,
                };
            }
            Kind::Routine(_) if !is_uniform(inst.results[0]) => results[0] = any_operand,
            Kind::WaveRoutine(_) => results.fill(everything(any_operand)),
            Kind::MaskToBits => results[0] = any_operand,
            Kind::BitsToMask => results[0] = taint(inst.args[0]) & all,
            Kind::ReadLane | Kind::Shuffle => {
                let from = |lane: usize| (lanes(inst.args[0]) >> (operand(1, lane) as usize % size) & 1) << lane;
                let moved = (0..size).map(from).sum::<u64>() | lanes(inst.args[1]);
                results[0] = if is_uniform(inst.results[0]) { everything(moved) } else { moved };
            }
            Kind::Read(reg) => results[0] = held(reg),
            Kind::ReadIndexed { first, count } => {
                results[0] = held(first.after((operand(0, 0) as u32).min(count - 1))) | everything(any_operand)
            }
            Kind::Write(first) | Kind::WriteIndexed { first, .. } => {
                let index = if let Kind::WriteIndexed { count, .. } = inst.kind {
                    (operand(1, 0) as u32).min(count - 1)
                } else {
                    0
                };
                let (reg, value) = (first.after(index), inst.args[0]);
                let new = match inst.mask {
                    None if function.values[value].ty != Ty::I1 => taint(value),
                    _ => held(reg) & !mask | lanes(value) & mask | chooser,
                };
                self.is_used |= inst.args.get(1).is_some_and(|&index| taint(index) != 0);
                self.registers.insert(holder(reg), new);
            }
            Kind::Load(_) | Kind::Store(_) => {
                self.is_used |= chooser | lanes(inst.args[0]) & mask != 0;
                let loaded = std::mem::take(&mut self.words);
                let is_shared = inst.results.first().is_some_and(|&it| is_uniform(it));
                results[..loaded.len()]
                    .copy_from_slice(&loaded.map(|word| if is_shared { everything(word) } else { word }));
                inst.args[1..].iter().zip(&mut self.words).for_each(|(&data, word)| *word = lanes(data));
            }
            _ if inst.kind.is_pure() => results[0] = everything(any_operand & mask | chooser),
            _ => {
                self.is_used |= any_operand & mask | chooser != 0;
                results[0] = std::mem::take(&mut self.words).into_iter().fold(0, |sum, word| sum | word);
            }
        }
        let decisive = block.terminator.iter().flat_map(|terminator| terminator.operands());
        for (&result, taint) in inst.results.iter().zip(results) {
            let taint = taint & if is_uniform(result) { function.values[result].ty.ones() } else { all };
            self.is_used |= taint != 0 && decisive.clone().any(|operand| operand == result);
            self.values.insert(result, taint);
        }
    }

    /// The accesses of a store are over.
    pub fn end_store(&mut self) {
        self.words = [0; 16];
    }
}

/// The tainted bits of a uniform op's result.
fn bits(
    op: Op,
    inst: &Inst,
    function: &Function,
    taint: impl Fn(Value) -> Taint,
    operand: impl Fn(usize) -> u64,
) -> Taint {
    let [a, b, c] = [0, 1, 2].map(|index| inst.args.get(index).map_or(0, |&arg| taint(arg)));
    match op {
        _ if a | b | c == 0 => 0,
        Op::And => a & (b | operand(1)) | b & operand(0),
        Op::AndNot => a & (b | !operand(1)) | b & operand(0),
        Op::Or => a & (b | !operand(1)) | b & !operand(0),
        Op::Xor | Op::Not => a | b,
        Op::Select if a == 0 => [c, b][operand(0) as usize],
        Op::Pack | Op::High | Op::Truncate(_) | Op::ZeroExtend(_) => {
            op.evaluate(function.values[inst.args[0]].ty, [a, b, 0]).unwrap_or(u64::MAX)
        }
        _ => u64::MAX,
    }
}
