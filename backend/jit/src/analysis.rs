//! What the code generator needs to know about a block: which instructions matter, which lanes of each value are
//! wanted and for how long, which values merely rename the planes of others, and which can be computed in place.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_ir::{BlockData, Function, Inst, Kind, Op, Reg, Shape, Ty, Value};

use crate::{Addressing, Indexing};

/// The lanes of a value that its users look at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Demand {
    #[default]
    Nothing,
    Lanes(Value),
    All,
}

/// The low (0) or high (1) plane of a value.
pub(crate) type Half = (Value, usize);

#[derive(Clone, Default)]
pub(crate) struct Facts {
    /// The index of the defining instruction. `None` for a constant.
    pub definition: Option<usize>,
    /// The index of the last instruction that needs it, or needs a value that shares its planes.
    pub last_use: usize,
    pub demand: Demand,
    /// For each plane, a register plane that a later write will copy it to, and which may be written this early.
    pub destination: [Option<(Reg, usize)>; 2],
}

/// An address taken apart, so that the access does the arithmetic once for the wave.
pub(crate) struct Address {
    /// Uniform terms.
    pub bases: SmallVec<[Value; 2]>,
    pub index: Option<Value>,
    pub addressing: Addressing,
}

pub(crate) struct Analysis<'a> {
    function: &'a Function,
    insts: &'a [Inst],
    /// Whether every instruction is to run as written, because it is being observed.
    literal: bool,
    pub facts: SecondaryMap<Value, Facts>,
    pub live: Vec<bool>,
}

impl<'a> Analysis<'a> {
    pub fn new(function: &'a Function, literal: bool) -> Self {
        Analysis { function, insts: &[], literal, facts: SecondaryMap::new(), live: Vec::new() }
    }

    pub fn enter(&mut self, block: &'a BlockData) {
        self.insts = &block.insts;
        for (index, inst) in block.insts.iter().enumerate() {
            for &result in &inst.results {
                self.facts[result].definition = Some(index);
            }
        }
        for operand in block.terminator.iter().flat_map(|terminator| terminator.operands()) {
            self.want(operand, Demand::All, block.insts.len());
        }
        self.find_demands();
        if !self.literal {
            self.find_destinations();
        }
    }

    /// The plane of a defined value that `half` is another name for. `None` is a plane of zeros.
    pub fn resolve(&self, mut half: Half) -> Option<Half> {
        while let Some(inst) = self.definition(half.0).filter(|inst| self.renames(inst)) {
            half = match (&inst.kind, half.1) {
                (Kind::Op(Op::Pack), plane) => (inst.args[plane], 0),
                (Kind::Op(Op::High), _) => (inst.args[0], 1),
                (_, 0) => (inst.args[0], 0),
                _ => return None,
            };
        }
        Some(half)
    }

    /// Whether the result is made of its operands' planes, with nothing to compute.
    pub fn renames(&self, inst: &Inst) -> bool {
        let Kind::Op(op) = inst.kind else { return false };
        self.is_lanes(inst.results[0])
            && match op {
                Op::Pack | Op::High | Op::Truncate(Ty::I32) => true,
                Op::ZeroExtend(_) => self.function.values[inst.args[0]].ty != Ty::I1,
                _ => false,
            }
    }

    /// Whether a per-lane value comes from a load or a call, which can put it in any plane.
    pub fn is_computed(&self, value: Value) -> bool {
        let producer =
            self.resolve((value, 0)).and_then(|(value, _)| self.definition(value).filter(|_| self.is_lanes(value)));
        producer.is_some_and(|inst| takes_any_plane(&inst.kind))
    }

    pub fn address(&self, mut rest: Value) -> Address {
        let (mut bases, mut shift) = (SmallVec::new(), 0);
        if !self.is_lanes(rest) {
            bases.push(rest);
            return Address { bases, index: None, addressing: Addressing::default() };
        }
        while let Some((Op::Add, &[a, b])) = self.op_behind(rest)
            && self.is_lanes(a) != self.is_lanes(b)
            && bases.len() < 4
        {
            let (base, index) = if self.is_lanes(a) { (b, a) } else { (a, b) };
            bases.push(base);
            rest = index;
        }
        if let Some((Op::Shl, &[index, count])) = self.op_behind(rest)
            && let Some(count @ 0..=16) = self.function.values[count].constant
        {
            (rest, shift) = (index, count as u32);
        }
        let is_word = |value: Value| self.function.values[value].ty == Ty::I32;
        let (index, indexing) = match self.op_behind(rest) {
            // A 32-bit address wraps, so either reading is right. This one keeps `base - x` on the fast path.
            _ if is_word(rest) => (rest, Indexing::Signed),
            Some((Op::ZeroExtend(_), &[index])) if is_word(index) => (index, Indexing::Unsigned),
            Some((Op::SignExtend(_), &[index])) if is_word(index) => (index, Indexing::Signed),
            _ => (rest, Indexing::Wide),
        };
        Address { bases, index: Some(index), addressing: Addressing { indexing, shift } }
    }

    fn find_demands(&mut self) {
        self.live = vec![false; self.insts.len()];
        for (index, inst) in self.insts.iter().enumerate().rev() {
            if self.literal {
                inst.results.iter().for_each(|&result| self.want(result, Demand::All, index));
            }
            let result = inst.results.first().copied();
            let mut demand = result.map_or(Demand::Nothing, |result| self.facts[result].demand);
            // The passes have removed dead code, but an access may do the arithmetic of its address itself.
            if inst.kind.is_pure() && demand == Demand::Nothing {
                continue;
            }
            self.live[index] = true;
            let mut until = index;
            if let (Some(result), Demand::Lanes(mask), true) = (result, demand, inst.kind.is_pure()) {
                if self.is_lanes(result) && self.is_defined_before(mask, index) {
                    self.want(mask, Demand::All, index);
                } else {
                    demand = Demand::All;
                    self.facts[result].demand = demand;
                }
            }
            if self.renames(inst) {
                until = self.facts[inst.results[0]].last_use;
            }
            if let Some(mask) = inst.mask {
                self.want(mask, Demand::All, index);
                demand = self.under(mask);
            }
            if demand == Demand::Nothing || inst.kind.crosses_lanes() {
                demand = Demand::All;
            }
            self.want_operands(inst, demand, until);
        }
    }

    fn want_operands(&mut self, inst: &Inst, demand: Demand, until: usize) {
        let mut operands = &inst.args[..];
        if takes_address(&inst.kind) {
            let address = self.address(operands[0]);
            address.bases.iter().chain(&address.index).for_each(|&part| self.want(part, demand, until));
            operands = &operands[1..];
        }
        // A routine is slow, and a choice may want few of its lanes.
        if let (Kind::Op(Op::Select), &[condition, then, otherwise]) = (&inst.kind, operands)
            && matches!(self.definition(then), Some(Inst { kind: Kind::Routine(_), .. }))
        {
            self.want(condition, Demand::All, until);
            self.want(then, self.under(condition), until);
            return self.want(otherwise, demand, until);
        }
        // Of `comparison & mask`, only the mask's lanes need to be compared.
        if let (Kind::Op(Op::And), &[a, b], Demand::All) = (&inst.kind, operands, demand)
            && self.function.values[a].ty == Ty::I1
        {
            let (early, late) = if self.facts[a].definition < self.facts[b].definition { (a, b) } else { (b, a) };
            self.want(early, Demand::All, until);
            return self.want(late, self.under(early), until);
        }
        operands.iter().for_each(|&operand| self.want(operand, demand, until));
    }

    fn find_destinations(&mut self) {
        let mut last_access = FxHashMap::default();
        for (index, inst) in self.insts.iter().enumerate().filter(|&(index, _)| self.live[index]) {
            if let (&Kind::Write(reg), Some(mask)) = (&inst.kind, inst.mask) {
                let planes = if self.function.values[inst.args[0]].ty == Ty::I64 { 2 } else { 1 };
                for plane in 0..planes {
                    let Some((value, half)) = self.resolve((inst.args[0], plane)) else { continue };
                    let Some(at) = self.facts[value].definition else { continue };
                    // The producer writes exactly the lanes of its mask, if it has one, and else those that are wanted.
                    let producer = &self.insts[at];
                    let wanted = self.under(mask);
                    if takes_any_plane(&producer.kind)
                        && self.facts[value].demand == wanted
                        && producer.mask.is_none_or(|own| own == mask)
                        && last_access.get(&reg).is_none_or(|&access| access < at)
                    {
                        self.facts[value].destination[half].get_or_insert((reg, plane));
                    }
                }
            }
            inst.kind.registers().for_each(|reg| _ = last_access.insert(reg, index));
        }
    }

    fn want(&mut self, value: Value, demand: Demand, until: usize) {
        let facts = &mut self.facts[value];
        facts.last_use = facts.last_use.max(until);
        facts.demand = if facts.demand == Demand::Nothing || facts.demand == demand { demand } else { Demand::All };
    }

    fn under(&self, mask: Value) -> Demand {
        if self.function.values[mask].constant == Some(1) { Demand::All } else { Demand::Lanes(mask) }
    }

    fn is_defined_before(&self, value: Value, index: usize) -> bool {
        self.facts[value].definition.is_none_or(|definition| definition < index)
    }

    fn is_lanes(&self, value: Value) -> bool {
        self.function.values[value].shape == Shape::Lanes
    }

    fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.facts[value].definition.map(|index| &self.insts[index])
    }

    fn op_behind(&self, value: Value) -> Option<(Op, &'a [Value])> {
        match self.definition(value)? {
            Inst { kind: Kind::Op(op), args, .. } if !self.literal => Some((*op, args)),
            _ => None,
        }
    }
}

/// Whether it can put a result wherever it is told to.
fn takes_any_plane(kind: &Kind) -> bool {
    matches!(kind, Kind::Op(_) | Kind::Routine(_) | Kind::WaveRoutine(_) | Kind::Load(_))
}

pub(crate) fn takes_address(kind: &Kind) -> bool {
    matches!(kind, Kind::Load(_) | Kind::Store(_) | Kind::Atomic(..) | Kind::StoreInFlight(_))
}
