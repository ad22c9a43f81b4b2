//! Carries constants from block to block through the registers that hold one value or a mask.
//!
//! What matters most is that a mask is full: a write under it needs no blending, and hides what the register held.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::{
    Block, Builtin, Function, Inst, IntCmp, Kind, Op, Reg, Registers, Shape, Terminator, Ty, Value, ValueData,
};

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    /// A mask is 1 if it has every lane, and 0 if it has none.
    Is(u64),
    /// A mask that is one or the other.
    Whole,
}

type State = FxHashMap<Reg, Fact>;

/// Takes every lane to hold a work-item.
pub(super) fn assume_full_waves(function: &mut Function, registers: &Registers) {
    let live = function.insts().filter(|inst| matches!(inst.kind, Kind::Builtin(Builtin::LiveLanes)));
    replace(function, live.map(|inst| (inst.results[0], 1)).collect(), registers);
}

pub(super) fn run(function: &mut Function, registers: &Registers) {
    let mut starts = SecondaryMap::<Block, Option<State>>::new();
    let mut pending = Vec::from_iter(function.layout.first().copied());
    pending.iter().for_each(|&entry| starts[entry] = Some(State::default()));
    while let Some(block) = pending.pop() {
        for (next, state) in Walk::through(function, block, starts[block].clone().unwrap_or_default()).edges() {
            let met = starts[next].as_ref().map_or_else(|| state.clone(), |old| meet(function, registers, old, &state));
            if starts[next].as_ref() != Some(&met) {
                starts[next] = Some(met);
                pending.extend((!pending.contains(&next)).then_some(next));
            }
        }
    }
    let mut reads = Vec::new();
    for &block in &function.layout {
        let Some(start) = starts[block].take() else { continue };
        let walk = Walk::through(function, block, start);
        for inst in function.blocks[block].insts.iter().filter(|inst| matches!(inst.kind, Kind::Read(_))) {
            reads.extend(walk.constant(inst.results[0]).map(|bits| (inst.results[0], bits)));
        }
    }
    replace(function, reads, registers);
}

/// Makes constants of some values, and folds what follows from that.
fn replace(function: &mut Function, values: Vec<(Value, u64)>, registers: &Registers) {
    for (value, bits) in values {
        function.values[value] = ValueData { shape: Shape::Uniform, constant: Some(bits), ..function.values[value] };
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|inst| inst.results.iter().all(|&result| function.values[result].constant.is_none()));
    }
    super::simplify::run(function, registers);
}

fn meet(function: &Function, registers: &Registers, old: &State, new: &State) -> State {
    let is_mask = |reg| function.register(registers, reg).is_some_and(|data| data.ty == Ty::I1);
    let both = |(&reg, &fact): (&Reg, &Fact)| match *new.get(&reg)? {
        same if same == fact => Some((reg, fact)),
        _ => is_mask(reg).then_some((reg, Fact::Whole)),
    };
    old.iter().filter_map(both).collect()
}

/// What is known at the end of one block.
struct Walk<'a> {
    function: &'a Function,
    block: Block,
    state: State,
    facts: FxHashMap<Value, Fact>,
    definitions: FxHashMap<Value, &'a Inst>,
    /// The value that each register was last seen to hold.
    held: FxHashMap<Reg, Value>,
}

impl<'a> Walk<'a> {
    fn through(function: &'a Function, block: Block, state: State) -> Walk<'a> {
        let (facts, definitions, held) = Default::default();
        let mut walk = Walk { function, block, state, facts, definitions, held };
        function.blocks[block].insts.iter().for_each(|inst| walk.step(inst));
        walk
    }

    fn fact(&self, value: Value) -> Option<Fact> {
        let data = self.function.values[value];
        let of_shape = ((data.ty, data.shape) == (Ty::I1, Shape::Uniform)).then_some(Fact::Whole);
        data.constant.map(Fact::Is).or_else(|| self.facts.get(&value).copied()).or(of_shape)
    }

    fn constant(&self, value: Value) -> Option<u64> {
        if let Fact::Is(bits) = self.fact(value)? { Some(bits) } else { None }
    }

    fn step(&mut self, inst: &'a Inst) {
        let all = self.function.all_lanes();
        let fact = match (&inst.kind, &inst.args[..]) {
            (&Kind::Op(op), args) => self.op(op, args),
            (Kind::MaskToBits, &[mask]) => self.constant(mask).map(|holds| Fact::Is(holds * all)),
            (Kind::BitsToMask, &[bits]) => {
                let lanes = self.constant(bits).map(|bits| bits & all).filter(|&lanes| lanes == 0 || lanes == all);
                lanes.map(|lanes| Fact::Is(lanes & 1))
            }
            (&Kind::Read(reg), _) => {
                self.held.insert(reg, inst.results[0]);
                self.state.get(&reg).copied()
            }
            (&Kind::Write(reg), &[value]) if inst.mask.is_none() => {
                self.held.insert(reg, value);
                self.state.remove(&reg);
                return self.state.extend(self.fact(value).map(|fact| (reg, fact)));
            }
            (other, _) => {
                for reg in other.registers().filter(|_| other.writes_registers()) {
                    self.state.remove(&reg);
                    self.held.remove(&reg);
                }
                None
            }
        };
        self.facts.extend(inst.results.first().copied().zip(fact));
        self.definitions.extend(inst.results.first().map(|&result| (result, inst)));
    }

    fn op(&self, op: Op, args: &[Value]) -> Option<Fact> {
        let ty = self.function.values[args[op.controlling_operand()]].ty;
        let operands = [0, 1, 2].map(|nth| self.constant(*args.get(nth).unwrap_or(&args[0])));
        match (op, operands) {
            (_, [Some(a), Some(b), Some(c)]) => op.evaluate(ty, [a, b, c]).map(Fact::Is),
            (Op::And, _) if operands.contains(&Some(0)) => Some(Fact::Is(0)),
            (Op::Or, _) if operands.contains(&Some(ty.ones())) => Some(Fact::Is(ty.ones())),
            (Op::Select, [Some(holds), ..]) => self.fact(args[if holds == 1 { 1 } else { 2 }]),
            (Op::And | Op::Or | Op::Xor | Op::AndNot | Op::Not | Op::Select, _) if ty == Ty::I1 => {
                args.iter().all(|&arg| self.fact(arg).is_some()).then_some(Fact::Whole)
            }
            _ => None,
        }
    }

    /// The mask of which a condition asks whether it has any lane.
    fn tested_mask(&self, condition: Value) -> Option<Value> {
        let test =
            self.definitions.get(&condition).filter(|inst| matches!(inst.kind, Kind::Op(Op::Cmp(IntCmp::Ne))))?;
        let bits = self.definitions.get(&test.args[0]).filter(|inst| matches!(inst.kind, Kind::MaskToBits))?;
        (self.constant(test.args[1]) == Some(0)).then(|| bits.args[0])
    }

    /// Each block that may come next, with what is known on the way there.
    fn edges(mut self) -> Vec<(Block, State)> {
        let Some(terminator) = &self.function.blocks[self.block].terminator else { return Vec::new() };
        let &Terminator::Branch { condition, then, otherwise } = terminator else {
            let is_call = matches!(terminator, Terminator::Call { .. });
            self.state.retain(|reg, _| !is_call || matches!(reg, Reg::Local(_)));
            return terminator.successors().into_iter().map(|next| (next, self.state.clone())).collect();
        };
        let (known, mask) = (self.constant(condition), self.tested_mask(condition).unwrap_or(condition));
        let edge = |(next, holds): (Block, u64)| {
            let mut state = self.state.clone();
            let is_decided = holds == 0 || self.fact(mask).is_some();
            let holders = self.held.iter().filter(|&(_, &value)| is_decided && value == mask);
            state.extend(holders.map(|(&reg, _)| (reg, Fact::Is(holds))));
            (next, state)
        };
        [(then, 1), (otherwise, 0)].into_iter().filter(|edge| known.is_none_or(|it| it == edge.1)).map(edge).collect()
    }
}
