//! The hazards of MFMA, of the moves to and from AGPRs, and of dot products, one to a row.
//!
//! Most depend on how many passes the first instruction takes, and on the unit that it runs in.

use wavecheck_amdgpu_isa::Feature::*;
use wavecheck_amdgpu_isa::Field;
use wavecheck_amdgpu_isa::Number;

use super::op::{Op, Set};
use super::rules::Source::*;
use super::rules::{Rule, leads, multiplies, states, when, writes_exec, writes_vgpr};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Double,
    /// Single precision, and before [`FasterMatrices`] all narrower factors too.
    Single,
    /// What AMD calls XDL.
    Narrow,
}

/// The unit of an MFMA, and its passes of four cycles.
fn timing(op: &Op) -> Option<(Kind, u32)> {
    let matrix = op.matrix.filter(|matrix| matrix.is_mfma)?;
    let is_narrow = op.has(FasterMatrices) && matrix.factors[0] != Number::F32;
    let has_bytes = matrix.chooses_formats && matrix.factors.iter().any(|factor| factor.bits() == 8);
    Some(match (matrix.result, matrix.m) {
        (Number::F64, 4) => (Kind::Double, 4),
        (Number::F64, _) => (Kind::Double, if op.has(WiderMatrices) { 16 } else { 8 }),
        (_, m) if is_narrow => (Kind::Narrow, if matrix.blocks == 1 && !has_bytes { m / 4 } else { m / 2 }),
        (_, m) => (Kind::Single, m / 2),
    })
}

/// Until its result may be read or overwritten by a vector instruction, or be a factor.
fn latency(op: &Op) -> u32 {
    match timing(op) {
        Some((Kind::Double, 4)) => 6,
        Some((Kind::Narrow, passes)) => passes + 3 + u32::from(passes != 2 && op.has(WiderMatrices)),
        Some((Kind::Single, passes)) if op.has(FasterMatrices) => passes + 2,
        Some((_, passes)) => passes + 3,
        None => 0,
    }
}

fn addend(op: &Op) -> Set {
    op.at(if op.matrix.is_some_and(|matrix| matrix.is_sparse) { Field::Dst } else { Field::Src2 })
}

/// Whether `b` is another MFMA that adds to the result of `a` in place. It cannot finish before `a`, so from then on
/// only its own hazards count.
pub(super) fn takes_over(a: &Op, b: &Op) -> bool {
    let is_in_place = || a.at(Field::Dst) == addend(b) && a.at(Field::Dst) == b.at(Field::Dst);
    a.is_mfma() && b.is_mfma() && a.inst.mnemonic() != b.inst.mnemonic() && is_in_place()
}

/// Until the result of `a` may be the addend of `b`, where the two are not forwarded as they are.
fn overlapped_addend(a: &Op, b: &Op) -> u32 {
    let (Some((first, passes)), Some((second, _))) = (timing(a), timing(b)) else { return 0 };
    match (first, second) {
        (Kind::Double, Kind::Single) if !a.has(FasterMatrices) => 0,
        (Kind::Double | Kind::Single, Kind::Narrow) => 0,
        (Kind::Double, _) => passes + u32::from(passes != 4),
        (Kind::Single, _) => passes + u32::from(second == Kind::Double && !a.has(FasterMatrices)),
        (Kind::Narrow, _) => passes + 1 + u32::from(a.has(WiderMatrices) && (passes != 2 || second == Kind::Narrow)),
    }
}

fn is_dot(op: &Op) -> bool {
    op.is("v_dot")
}

fn is_double(op: &Op) -> bool {
    matches!(timing(op), Some((Kind::Double, _)))
}

/// Until its result may be overwritten. gfx950 gave only the read of a large double-precision result more time.
fn overwrite_latency(op: &Op) -> u32 {
    if timing(op) == Some((Kind::Double, 16)) { 11 } else { latency(op) }
}

/// Until its addend may be overwritten.
fn addend_latency(op: &Op) -> u32 {
    let reads_late = |kind| kind == if op.has(FasterMatrices) { Kind::Narrow } else { Kind::Single };
    timing(op).filter(|it| reads_late(it.0)).map_or(0, |it| it.1 - 1)
}

/// The memory instruction that ends a hazard of three.
fn stores_early(between: &Op, op: &Op) -> u32 {
    when(op.leaves_the_alu() && between.follows(|writer| writer.writes_source_of(op)), 1)
}

/// On gfx908 the AGPRs are a file apart.
fn is_apart(op: &Op) -> bool {
    !op.has(UnifiedRegisters)
}

/// By the passes of an MFMA on gfx908: two, eight or sixteen.
fn by_passes(op: &Op, counts: [u32; 3]) -> u32 {
    timing(op).map_or(0, |(_, passes)| counts[passes as usize / 8])
}

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    states("a vector write of a register, then an MFMA that reads it", Guide, ManualWaitStates, 2, |op| writes_vgpr(op) && op.is_plain_valu() && !is_dot(op), |a, b| {
        when(b.is_mfma() && a.writes_source_of(b) && !(is_apart(a) && a.is("v_accvgpr_write")), 2)
    }),
    states("a vector write of EXEC, then an MFMA", Guide, ManualWaitStates, 4, writes_exec, |_, b| when(b.is_mfma(), 4)),

    // From gfx90a on.
    states("an MFMA, then a vector instruction that reads or overwrites its result", Guide, UnifiedRegisters, 20, Op::is_mfma, |a, b| {
        when(b.is_plain_valu(), when(a.writes_source_of(b), latency(a)).max(when(a.writes.meets(&b.writes), overwrite_latency(a))))
    }),
    states("an MFMA, then a memory instruction that reads its result", Guide, UnifiedRegisters, 20, Op::is_mfma, |a, b| {
        when(b.leaves_the_alu() && a.writes_source_of(b), match timing(a) {
            Some((Kind::Double, passes)) => if passes == 4 { 9 } else { 18 },
            _ => latency(a),
        })
    }),
    states("an MFMA, then one that multiplies its result", Guide, UnifiedRegisters, 20, Op::is_mfma, |a, b| when(multiplies(a, b), latency(a))),
    states("an MFMA, then one that adds to part of its result", Guide, UnifiedRegisters, 18, Op::is_mfma, |a, b| {
        when(b.is_mfma() && a.writes.meets(&addend(b)) && a.at(Field::Dst) != addend(b), overlapped_addend(a, b))
    }),
    states("a short MFMA, then one that adds to its result", Guide, UnifiedRegisters, 4, Op::is_mfma, |a, b| {
        when(b.is_mfma() && a.at(Field::Dst) == addend(b), match timing(a) {
            Some((Kind::Double, 4)) => when(timing(b) == timing(a), 4),
            Some((_, 2)) => when(a.has(FasterMatrices), 2),
            _ => 0,
        })
    }),
    states("an MFMA, then one of another opcode that adds to its result", Card, FasterMatrices, 18, Op::is_mfma, |a, b| {
        when(b.is_mfma() && a.at(Field::Dst) == addend(b) && a.inst.mnemonic() != b.inst.mnemonic(), overlapped_addend(a, b))
    }),
    states("an MFMA, then a vector write of its addend", Guide, UnifiedRegisters, 15, Op::is_mfma, |a, b| {
        when(b.is_plain_valu() && b.writes.meets(&addend(a)), addend_latency(a))
    }),
    states("an MFMA, then a load that overwrites its result or its addend", Llvm, UnifiedRegisters, 20, Op::is_mfma, |a, b| {
        let overwrites = |set: &Set, count| when(b.leaves_the_alu() && b.writes.meets(set), count);
        overwrites(&a.writes, overwrite_latency(a)).max(overwrites(&addend(a), addend_latency(a)))
    }),
    states("an MFMA of doubles, then a fused multiply-add of doubles", Llvm, UnifiedRegisters, 2, is_double, |_, b| {
        when(b.is("v_fma_f64") || b.is("v_fmac_f64"), 2)
    }),
    leads(UnifiedRegisters, |op| writes_vgpr(op) && !op.has(FasterMatrices), |_, b| when(is_double(b), 1)),
    states("an MFMA of doubles just after a vector write, then a memory instruction that reads what was written", Llvm, UnifiedRegisters, 1, |_| false, stores_early),
    states("a dot product, then another use of its result than as the same opcode's addend", Guide, UnifiedRegisters, 3, is_dot, |a, b| {
        let is_factor = [Field::Src0, Field::Src1].into_iter().any(|field| a.writes.meets(&b.at(field)));
        let is_used = a.writes_source_of(b) || b.is_valu() && a.writes.meets(&b.writes);
        when(!b.is_mfma() && if a.inst.mnemonic() == b.inst.mnemonic() { is_factor } else { is_used }, 3)
    }),

    // gfx908.
    states("an MFMA, then a move from or to its result", Guide, ManualWaitStates, 18, |op| op.is_mfma() && is_apart(op), |a, b| {
        when(b.is("v_accvgpr_read") && a.writes_source_of(b), by_passes(a, [4, 10, 18]))
            + when(b.is("v_accvgpr_write") && a.writes.meets(&b.writes), by_passes(a, [1, 7, 15]))
    }),
    states("an MFMA, then a move to its addend", Guide, ManualWaitStates, 13, |op| op.is_mfma() && is_apart(op), |a, b| {
        when(b.is("v_accvgpr_write") && b.writes.meets(&addend(a)), by_passes(a, [0, 5, 13]))
    }),
    states("an MFMA, then one that reads part of its result", Guide, ManualWaitStates, 4, |op| op.is_mfma() && is_apart(op), |a, b| {
        when(multiplies(a, b), 4).max(when(b.is_mfma() && a.writes.meets(&addend(b)) && a.at(Field::Dst) != addend(b), 2))
    }),
    states("a move to an AGPR, then a read of it", Guide, ManualWaitStates, 3, |op| op.is("v_accvgpr_write") && is_apart(op), |a, b| {
        when(a.writes_source_of(b), if b.is_mfma() && !multiplies(a, b) { 1 } else { 3 })
    }),
    states("a vector write of a VGPR, then a move of it to an AGPR", Guide, ManualWaitStates, 2, |op| writes_vgpr(op) && is_apart(op), |a, b| {
        when(b.is("v_accvgpr_write") && a.writes_source_of(b), 2)
    }),
    states("a move from an AGPR, then a memory instruction that reads its result", Guide, ManualWaitStates, 2, |op| op.is("v_accvgpr_read") && is_apart(op), |a, b| {
        when(b.leaves_the_alu() && a.writes_source_of(b), 2)
    }),
    leads(ManualWaitStates, |op| writes_vgpr(op) && op.is_plain_valu() && !op.is("v_accvgpr_") && is_apart(op), |_, b| when(b.is("v_accvgpr_"), 1)),
    states("a move to or from an AGPR just after a vector write, then a memory instruction that reads what was written", Llvm, ManualWaitStates, 1, |_| false, stores_early),
];
