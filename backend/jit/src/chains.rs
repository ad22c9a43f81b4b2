//! The `chain` pass: it brings a block's per-lane ops together, so that each run of them can be one loop.
//!
//! Whatever else stands among them moves before the chain if it needs nothing from it, and after it otherwise. A chain
//! ends at an op that needs something which has moved after it.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavecheck_ir::{Block, Function, Inst, Kind, Op, Reg, Round, Shape, Ty, Value};

use crate::InstructionSet;
use crate::analysis::Analysis;

/// The host runs several rounds of a loop at once only while they are short.
const MOST_LINKS: usize = 32;

/// For each block, the instructions of its chains.
pub(crate) type Chains = SecondaryMap<Block, Vec<Range<usize>>>;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Before,
    Within,
    After,
}

pub(crate) fn form(function: &mut Function, set: InstructionSet) -> Chains {
    let _span = tracing::debug_span!("pass", name = "chain").entered();
    let mut analysis = Analysis::new(function, false);
    let (mut chains, mut orders) = (Chains::new(), Vec::new());
    for &block in &function.layout {
        analysis.enter(&function.blocks[block]);
        let mut former = Former {
            function,
            analysis: &analysis,
            set,
            window: Window::default(),
            order: Vec::new(),
            chains: Vec::new(),
        };
        function.blocks[block].insts.iter().enumerate().for_each(|(index, inst)| former.place(index, inst));
        former.close();
        chains[block] = former.chains;
        orders.push((block, former.order));
    }
    for (block, order) in orders {
        let mut insts: Vec<_> = function.blocks[block].insts.drain(..).map(Some).collect();
        function.blocks[block].insts = order.into_iter().filter_map(|index| insts[index].take()).collect();
    }
    chains
}

struct Former<'a> {
    function: &'a Function,
    analysis: &'a Analysis<'a>,
    set: InstructionSet,
    window: Window,
    order: Vec<usize>,
    chains: Vec<Range<usize>>,
}

/// One chain in the making, with what moves around it. Whatever it has no stage for is before it.
#[derive(Default)]
struct Window {
    insts: [Vec<usize>; 3],
    links: usize,
    values: FxHashMap<Value, Stage>,
    /// The latest stages in which each register is read, and written.
    reads: FxHashMap<Reg, Stage>,
    writes: FxHashMap<Reg, Stage>,
    effects: Stage,
}

impl Former<'_> {
    fn place(&mut self, index: usize, inst: &Inst) {
        let has_code = self.analysis.live[index] && !self.analysis.renames(inst);
        let is_link = has_code && self.is_link(inst);
        if is_link && (self.earliest(inst) == Stage::After || self.window.links >= MOST_LINKS) {
            self.close();
            return self.place(index, inst);
        }
        let stage = match self.earliest(inst) {
            _ if is_link => Stage::Within,
            Stage::Within if has_code => Stage::After,
            stage => stage,
        };
        let window = &mut self.window;
        window.insts[stage as usize].push(index);
        window.links += usize::from(is_link);
        window.values.extend(inst.results.iter().map(|&result| (result, stage)));
        let accesses = if inst.kind.writes_registers() { &mut window.writes } else { &mut window.reads };
        for reg in inst.kind.registers() {
            let latest = accesses.entry(reg).or_default();
            *latest = stage.max(*latest);
        }
        if has_effect(inst) {
            window.effects = stage;
        }
    }

    /// The first stage that comes no earlier than all that an instruction depends on.
    fn earliest(&self, inst: &Inst) -> Stage {
        let Window { values, reads, writes, effects, .. } = &self.window;
        let operands = inst.args.iter().chain(&inst.mask).filter_map(|value| values.get(value));
        let conflicts = |reg| [writes.get(&reg), reads.get(&reg).filter(|_| inst.kind.writes_registers())];
        let registers = inst.kind.registers().flat_map(conflicts).flatten();
        operands.chain(registers).chain(has_effect(inst).then_some(effects)).copied().max().unwrap_or_default()
    }

    fn is_link(&self, inst: &Inst) -> bool {
        let data = |value: Value| self.function.values[value];
        let is_within = |value: &Value| self.window.values.get(value) == Some(&Stage::Within);
        match inst.kind {
            // What a load or a call gives goes straight into its register, unless the chain reads that.
            Kind::Write(reg) if inst.mask.is_some() => {
                is_within(&inst.args[0])
                    || self.window.reads.contains_key(&reg)
                    || !self.analysis.is_computed(inst.args[0])
            }
            // Masks alone are cheaper as bits.
            Kind::Op(op) if inst.args.iter().chain(&inst.results).all(|&it| data(it).ty == Ty::I1) => {
                matches!(op, Op::And | Op::Or | Op::Xor | Op::AndNot | Op::Not) && inst.args.iter().any(is_within)
            }
            Kind::Op(op) if data(inst.results[0]).shape == Shape::Lanes => {
                let has_one_count = inst.args.get(1).is_some_and(|&count| data(count).shape == Shape::Uniform);
                has_vector_form(op, data(inst.args[op.controlling_operand()]).ty, has_one_count, self.set)
            }
            _ => false,
        }
    }

    fn close(&mut self) {
        let Window { insts: [before, within, after], links, .. } = std::mem::take(&mut self.window);
        self.order.extend(before);
        // One op alone is as fast in its own loop, which has wider vectors.
        self.chains.extend((links > 1).then(|| self.order.len()..self.order.len() + within.len()));
        self.order.extend(within.into_iter().chain(after));
    }
}

fn has_effect(inst: &Inst) -> bool {
    !inst.kind.is_pure() && !inst.kind.writes_registers()
}

/// Whether `emit::vector` knows the op. `has_one_count` says that its second operand is uniform.
fn has_vector_form(op: Op, ty: Ty, has_one_count: bool, set: InstructionSet) -> bool {
    use Op::*;
    match (op, ty) {
        (ZeroExtend(Ty::I32) | SignExtend(Ty::I32), Ty::I1) | (SignExtend(Ty::I64), Ty::I32) => true,
        (_, Ty::I1 | Ty::I8 | Ty::I16) => false,
        (Add | And | Or | Xor | AndNot | Not | Select | FCmp(_), _) => true,
        (FAdd | FSub | FMul | FDiv | Sqrt | FAddPassing | FSubPassing | FMulPassing | FMin | FMax, _) => true,
        (Fma | FmaPassing | FRound(Round::NearestEven | Round::TowardZero | Round::Up | Round::Down), _) => {
            set.has_fma()
        }
        (_, Ty::I64) => false,
        (Shl | LShr | AShr | RotateLeft, _) => has_one_count,
        (Sub | Mul | MulAdd | UMin | UMax | SMin | SMax | Abs | Cmp(_) | FlushSubnormal, _) => true,
        (AddWithCarry | CarryOut | SubWithBorrow | BorrowOut | FloatToSInt(Ty::I32), _) => true,
        (SIntToFloat(Ty::I32, Round::NearestEven) | UIntToFloat(Ty::I32, Round::NearestEven), _) => true,
        _ => false,
    }
}
