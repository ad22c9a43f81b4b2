//! The hazards of gfx1250, whose vector units run side by side, and those that a gfx12 wave takes on itself when it
//! turns the hardware's checks off.

use wavecheck_amdgpu_isa::Feature::*;
use wavecheck_amdgpu_isa::{Field, Number, Place, scalar};

use super::op::{Op, Set, Unit};
use super::rules::Source::*;
use super::rules::{ALL, Remedy, Rule, SA_SDST, Source, VA_SDST, VA_VDST, VM_VSRC, multiplies, states, until, when};

/// How many vector instructions can start in the shadow of a WMMA. One on single-precision factors casts none.
fn shadow(op: &Op) -> u32 {
    let Some(matrix) = op.matrix.filter(|matrix| matrix.factors[0] != Number::F32) else { return 0 };
    let has_bytes = matrix.chooses_formats && matrix.factors.iter().any(|factor| factor.bits() == 8);
    (if matrix.factors[0] == Number::I8 || has_bytes { 8 } else { 4 }) >> u32::from(matrix.is_sparse)
}

const fn shadowed(name: &'static str, source: Source, needs: fn(&Op, &Op) -> u32) -> Rule {
    Rule { remedy: Remedy::VectorSlots, ..states(name, source, DeepWmma, 9, |op| shadow(op) != 0, needs) }
}

/// Whether `op` uses the result of a WMMA, or overwrites that, a factor or the indices.
fn disturbs(wmma: &Op, op: &Op) -> bool {
    let is_sparse = wmma.matrix.is_some_and(|matrix| matrix.is_sparse);
    let fields = [Field::Dst, Field::Src0, Field::Src1].into_iter().chain(is_sparse.then_some(Field::Src2));
    is_ordinary(op) && (wmma.writes_source_of(op) || fields.into_iter().any(|field| op.writes.meets(&wmma.at(field))))
}

fn is_ordinary(op: &Op) -> bool {
    op.is_valu() && op.matrix.is_none()
}

/// LLVM 22 overlooks these in a WMMA's shadow: its pull requests 183573 and 186269.
fn is_overlooked(op: &Op) -> bool {
    op.is_transcendental || op.inst.encoding.is_dual()
}

fn is_narrow_transcendental(op: &Op) -> bool {
    op.is_transcendental && !op.inst.mnemonic().ends_with("_f64")
}

fn reads_scratch_base(writer: &Op, op: &Op) -> bool {
    let halves = [(102, scalar::FLAT_SCRATCH_BASE_LO), (103, scalar::FLAT_SCRATCH_BASE_HI)];
    halves
        .into_iter()
        .any(|(sgpr, half)| op.reads_operand(Place::Special(half)) && writer.writes.meets(&Set::scalar(sgpr, 1)))
}

/// The count of any wait for memory: what has finished has also read its registers.
fn unread_sources(op: &Op) -> Option<u32> {
    let imm = op.inst.get(Field::Imm);
    match op.inst.mnemonic() {
        "s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt" => Some((imm & 63).min(imm >> 8)),
        "s_wait_loadcnt" | "s_wait_storecnt" | "s_wait_dscnt" | "s_wait_asynccnt" | "s_wait_xcnt" | "s_wait_idle" => {
            Some(imm)
        }
        _ => op.waits_for(VM_VSRC),
    }
}

/// No source says what is still pending once a wave has turned the checks on again, so nothing is taken to be.
const WAIT_FOR_VECTORS: Remedy = Remedy::Counter("s_wait_alu va_vdst", Op::is_valu, |op| {
    if op.modes.is_unchecked { op.waits_for(VA_VDST) } else { Some(0) }
});

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    shadowed("WMMA, then WMMA that multiplies its result", Llvm, |a, b| when(shadow(b) != 0 && multiplies(a, b), shadow(a) + 1)),
    shadowed("WMMA, then a vector instruction that uses its result or overwrites a factor", Llvm, |a, b| {
        when(disturbs(a, b) && !is_overlooked(b), shadow(a))
    }),
    shadowed("WMMA, then a dual or transcendental instruction that uses its result or overwrites a factor", Card, |a, b| {
        when(disturbs(a, b) && is_overlooked(b), shadow(a))
    }),
    // LLVM's issue 222932. It has been seen to go wrong only where `C` is wider than `D`.
    shadowed("WMMA that narrows its result, then a vector write of its addend", Card, |a, b| {
        when(a.matrix.is_some_and(|it| it.addend != it.result) && is_ordinary(b) && b.writes.meets(&a.at(Field::Src2)), shadow(a))
    }),
    Rule { remedy: Remedy::VectorSlots, ..states("a transcendental, then another kind of vector instruction that reads its result or overwrites its source", Llvm, DeepWmma, 1, is_narrow_transcendental, |a, b| {
        let overwrites = !b.inst.encoding.is_dual() && b.writes_source_of(a);
        when(b.is_valu() && !b.is_transcendental && (a.writes_source_of(b) || overwrites), 1)
    }) },
    // LLVM's pull request 214406.
    Rule { remedy: Remedy::VectorSlots, ..states("v_perm_pk16, then no vector instruction", Card, DeepWmma, 1, |op| op.is("v_perm_pk16"), |_, b| when(!b.is_valu(), 1)) },
    Rule { window: 8, ..until("a write of s102 or s103, then a read of the base of flat scratch", LanesInFlatScratch, |op| {
        matches!(op.unit, Unit::Scalar | Unit::Vector) && op.writes.meets(&Set::scalar(102, 2))
    }, |a, b| when(reads_scratch_base(a, b), 8), Remedy::Wait("s_wait_alu with sa_sdst and va_sdst at 0", |_, op| {
        when(op.drains(SA_SDST | VA_SDST), ALL) + u32::from(!op.writes.scalars().is_empty())
    })) },
    until("a memory instruction, then an asynchronous arrival at a barrier", Tensors, Op::leaves_the_alu, |_, b| when(b.is("ds_atomic_async_barrier"), 1),
        Remedy::Wait("s_wait_alu vm_vsrc(0)", |_, op| when(op.leaves_the_alu() || unread_sources(op) == Some(0), ALL))),
    until("an asynchronous arrival at a barrier, then a memory instruction", Tensors, |op| op.is("ds_atomic_async_barrier"), |_, b| when(b.leaves_the_alu(), 1),
        Remedy::Wait("s_wait_alu vm_vsrc(0)", |_, op| when(op.drains(VM_VSRC), ALL))),

    // With SCHED_MODE at 2. The windows are as many as the counters hold.
    Rule { window: 15, ..until("with the hardware's checks off, a vector instruction, then a memory instruction that depends on it", SchedulingMode, |op| op.modes.is_unchecked && op.is_valu(), |a, b| {
        when(b.modes.is_unchecked && b.leaves_the_alu() && (a.writes_source_of(b) || b.writes.vectors().meets(&a.writes)), 15)
    }, WAIT_FOR_VECTORS) },
    // LLVM's pull request 201619.
    Rule { window: 15, source: Card, ..until("with the hardware's checks off, a vector instruction, then a load that overwrites its source", SchedulingMode, |op| op.modes.is_unchecked && op.is_valu(), |a, b| {
        when(b.modes.is_unchecked && b.leaves_the_alu() && b.writes.vectors().meets(&a.reads.without(&a.writes)), 15)
    }, WAIT_FOR_VECTORS) },
    Rule { window: 7, ..until("with the hardware's checks off, a memory instruction, then a write of its source", SchedulingMode, |op| op.modes.is_unchecked && op.leaves_the_alu(), |a, b| {
        when(b.modes.is_unchecked && b.writes_source_of(a), 7)
    }, Remedy::Counter("s_wait_alu vm_vsrc", Op::leaves_the_alu, unread_sources)) },
];
