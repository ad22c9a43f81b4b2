//! An instruction as the rules see it: its unit, and the registers that it reads and writes.

use std::ops::Range;

use smallvec::SmallVec;
use wavecheck_amdgpu_isa::Matrix;
use wavecheck_amdgpu_isa::{Decoded, Encoding, Extension, Feature, Field, Inst, Operand, Place, Waitcnt, scalar};

use crate::lift::banks_after;
use crate::object::Image;
use crate::registers::Register;
use crate::rows::{Action, Control, Move, Quirk, Transfer, Type};

#[derive(Clone)]
pub struct Op {
    /// Of a dual instruction, the first half. The sets of registers cover both.
    pub inst: Inst,
    pub unit: Unit,
    pub matrix: Option<Matrix>,
    pub transfer: Option<Transfer>,
    pub is_transcendental: bool,
    pub control: Control,
    pub modes: Modes,
    /// The registers that its text names as sources, and an accumulator.
    pub reads: Set,
    /// Those of them, or VCC where the text leaves it out, that it takes as a lane mask or a carry.
    pub masks: Set,
    pub writes: Set,
    /// The VGPRs of which it reads and writes the low half, and the high half.
    halves: [(Set, Set); 2],
    /// In a hazard of more than two instructions, the one before it.
    pub leader: Option<Box<Op>>,
}

/// The state of the wave that decides which rules apply, and to which registers.
#[derive(Clone, Copy, Default)]
pub struct Modes {
    pub banks: u8,
    /// SCHED_MODE leaves the dependencies between the vector unit and memory to the program.
    pub is_unchecked: bool,
    /// The code may run with XNACK on.
    pub may_replay: bool,
}

impl Modes {
    pub fn at_start(image: &Image) -> Self {
        Self { may_replay: image.header.xnack, ..Self::default() }
    }

    pub fn after(self, inst: &Inst) -> Self {
        const SCHED_MODE_FROM_BIT_0: u32 = 26;
        let sets_checks =
            inst.mnemonic().starts_with("s_setreg") && inst.get(Field::Imm) & 0x7ff == SCHED_MODE_FROM_BIT_0;
        let is_off =
            matches!(inst.operand(Field::Literal).map(|it| it.place), Some(Place::Literal(bits)) if bits & 3 == 2);
        Self {
            banks: banks_after(inst).unwrap_or(self.banks),
            is_unchecked: if sets_checks { is_off } else { self.is_unchecked },
            ..self
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Scalar,
    ScalarMemory,
    Vector,
    Lds,
    VectorMemory,
    Graphics,
}

/// Some runs of registers.
#[derive(Clone, Default)]
pub struct Set(SmallVec<[Range<Register>; 4]>);

impl Set {
    pub fn scalar(first: u8, count: u16) -> Self {
        Self([Register::scalar(first)..Register::scalar(first).after(count)].into_iter().collect())
    }

    fn add(&mut self, operand: Operand) {
        self.0.extend(Register::at(operand.place).map(|first| first..first.after(operand.dwords.into())));
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().any(|a| other.0.iter().any(|b| a.start < b.end && b.start < a.end))
    }

    pub fn registers(&self) -> impl Iterator<Item = Register> + '_ {
        self.0.iter().flat_map(|run| (0..).map(|nth| run.start.after(nth)).take_while(|&register| register < run.end))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn scalars(&self) -> Self {
        Self(self.0.iter().filter(|run| run.start.is_scalar()).cloned().collect())
    }

    /// Its SGPRs and VCC, without M0, EXEC and the trap handler's.
    pub fn general_scalars(&self) -> Self {
        Self(self.scalars().0.into_iter().filter(|run| run.start < Register::scalar(scalar::VCC + 2)).collect())
    }

    /// A bit for each aligned pair of SGPRs in which one of its runs starts.
    pub fn pairs(&self) -> u64 {
        let pair = |run: &Range<Register>| match run.start.place() {
            Place::Scalar(number) if number < scalar::VCC + 2 => 1 << (number / 2),
            _ => 0,
        };
        self.0.iter().map(pair).fold(0, |pairs, pair| pairs | pair)
    }

    pub fn vectors(&self) -> Self {
        Self(self.0.iter().filter(|run| !run.start.is_scalar()).cloned().collect())
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(self.0.iter().filter(|run| !other.0.contains(run)).cloned().collect())
    }

    pub fn has_exec(&self) -> bool {
        self.meets(&Self::scalar(scalar::EXEC, 2))
    }
}

impl PartialEq for Set {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

const TRANSCENDENTALS: [&str; 8] = ["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_", "v_tanh_"];

impl Op {
    pub fn new(decoded: &Decoded, actions: &[Action], modes: Modes) -> Self {
        let inst = decoded.first.clone();
        let unit = match inst.encoding {
            Encoding::Smem => Unit::ScalarMemory,
            encoding if encoding < Encoding::Smem => Unit::Scalar,
            encoding if encoding < Encoding::Ds => Unit::Vector,
            Encoding::Ds => Unit::Lds,
            encoding if encoding <= Encoding::Sample => Unit::VectorMemory,
            _ => Unit::Graphics,
        };
        let mut op = Self {
            unit,
            matrix: Matrix::of(&inst),
            transfer: if let Action::Memory(row) = actions[0] { Some(row.transfer) } else { None },
            is_transcendental: TRANSCENDENTALS.iter().any(|name| inst.mnemonic().starts_with(name)),
            control: if let Action::Control(control) = actions[0] { control } else { Control::Nothing },
            modes,
            inst,
            reads: Set::default(),
            masks: Set::default(),
            writes: Set::default(),
            halves: Default::default(),
            leader: None,
        };
        decoded.parts().zip(actions).for_each(|(inst, action)| op.add_operands(inst, action));
        op
    }

    pub fn led_by(&self, leader: &Op) -> Self {
        Self { leader: Some(Box::new(leader.clone())), ..self.clone() }
    }

    fn add_operands(&mut self, inst: &Inst, action: &Action) {
        let has = |quirk| matches!(action, Action::Alu(row) if row.has(quirk));
        let mask = |first| Set::scalar(first, 1 + u16::from(inst.target.wave64)).0;
        let transfer = self.transfer;
        let swaps = matches!(action, Action::Move(Move::SwapBlocks(_) | Move::Relative { swaps: true, .. }));
        let is_source = matches!(action, Action::Control(Control::SetHardwareRegister))
            || matches!(transfer, Some(Transfer::Copy { .. }))
            || matches!(action, Action::Alu(row) if row.result == Type::Flag);
        for &operand in &inst.operands {
            let (reads, writes) = match (operand.field, transfer) {
                (Field::Dst, _) if is_source => (true, false),
                (Field::Dst, _) => {
                    (has(Quirk::Accumulates) || swaps || self.matrix.is_some_and(|it| it.is_sparse), true)
                }
                (Field::MaskDst, _) => (false, true),
                (Field::Src0, _) => (true, swaps),
                (Field::Data, Some(Transfer::Load(_) | Transfer::Formatted { stores: false, .. })) => (false, true),
                (Field::Data, Some(Transfer::Atomic { .. })) => {
                    (true, inst.returns() && inst.operand(Field::Dst).is_none())
                }
                (Field::Data, None) if self.unit == Unit::ScalarMemory => (false, true),
                _ => (true, false),
            };
            [(reads, &mut self.reads), (writes, &mut self.writes)]
                .into_iter()
                .filter(|it| it.0)
                .for_each(|it| it.1.add(operand));
            let is_vector = Register::at(operand.place).is_some_and(|first| !first.is_scalar());
            for (half, (read, written)) in (0..).zip(&mut self.halves) {
                let is_touched = is_vector && operand.half.is_none_or(|named| named == half);
                [(reads, read), (writes, written)]
                    .into_iter()
                    .filter(|it| it.0 && is_touched)
                    .for_each(|it| it.1.add(operand));
            }
        }
        if has(Quirk::WritesExec) || has(Quirk::SavesExec) || has(Quirk::UpdatesExec) {
            self.writes.0.extend(mask(scalar::EXEC));
        }
        if let Action::Alu(row) = action
            && let Some(position) =
                row.sources.iter().position(|&ty| ty == Type::Flag).filter(|_| self.unit == Unit::Vector)
        {
            match inst.sources().nth(position) {
                Some(operand) => self.masks.add(operand),
                None => self.masks.0.extend(mask(scalar::VCC)),
            }
        }
    }

    /// Whether it writes a VGPR, or a half of one, that `other` reads.
    pub fn writes_source_of(&self, other: &Op) -> bool {
        self.halves.iter().zip(&other.halves).any(|((_, written), (read, _))| written.meets(read))
    }

    /// Whether one of its sources has a result of `a` and none of `b`, and another the reverse.
    pub fn reads_apart(&self, a: &Op, b: &Op) -> bool {
        let sources = self.reads.vectors().0.into_iter().map(|run| Set([run].into_iter().collect()));
        let writers: Vec<_> = sources.map(|source| [a, b].map(|op| op.writes.meets(&source))).collect();
        a.writes_source_of(self)
            && b.writes_source_of(self)
            && writers.contains(&[true, false])
            && writers.contains(&[false, true])
    }

    /// The pairs of SGPRs that it brings into the vector unit's cache.
    pub fn cached_pairs(&self) -> u64 {
        if self.is_valu() { self.reads.pairs() | self.masks.pairs() } else { 0 }
    }

    /// Whether `test` holds for the instruction before it in a hazard.
    pub fn follows(&self, test: impl FnOnce(&Op) -> bool) -> bool {
        self.leader.as_deref().is_some_and(test)
    }

    /// The registers of one operand.
    pub fn at(&self, field: Field) -> Set {
        let mut set = Set::default();
        self.inst.operand(field).into_iter().for_each(|operand| set.add(operand));
        set
    }

    pub fn is(&self, prefix: &str) -> bool {
        self.inst.mnemonic().starts_with(prefix)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.inst.target.has(feature)
    }

    pub fn is_valu(&self) -> bool {
        self.unit == Unit::Vector
    }

    pub fn is_mfma(&self) -> bool {
        self.matrix.is_some_and(|matrix| matrix.is_mfma)
    }

    /// A vector instruction that is no MFMA.
    pub fn is_plain_valu(&self) -> bool {
        self.is_valu() && !self.is_mfma()
    }

    /// Whether it takes VGPRs to memory, to LDS or to an export.
    pub fn leaves_the_alu(&self) -> bool {
        matches!(self.unit, Unit::Lds | Unit::VectorMemory | Unit::Graphics)
    }

    pub fn is_dpp(&self) -> bool {
        self.inst.extension == Some(Extension::Dpp)
    }

    pub fn reads_operand(&self, place: Place) -> bool {
        self.inst.operands.iter().any(|operand| operand.place == place)
    }

    pub fn wait_states(&self) -> u32 {
        if self.is("s_nop") { (self.inst.get(Field::Imm) & 15) + 1 } else { 1 }
    }

    /// What it lets stay in these bits of the counters of dependencies, if it waits for them.
    pub fn waits_for(&self, counter: u32) -> Option<u32> {
        let count = self.inst.get(Field::Imm) & counter;
        ((self.is("s_waitcnt_depctr") || self.is("s_wait_alu")) && count != counter)
            .then(|| count >> counter.trailing_zeros())
    }

    pub fn drains(&self, counter: u32) -> bool {
        self.waits_for(counter) == Some(0)
    }

    /// Whether it is replayed together with its neighbours of the same unit.
    pub fn is_clause_member(&self) -> bool {
        matches!(self.unit, Unit::ScalarMemory | Unit::VectorMemory) && self.transfer.is_some()
    }

    pub fn waitcnt(&self) -> Option<Waitcnt> {
        let inst = &self.inst;
        (inst.mnemonic() == "s_waitcnt").then(|| Waitcnt::unpack(inst.target.generation(), inst.get(Field::Imm)))
    }
}
