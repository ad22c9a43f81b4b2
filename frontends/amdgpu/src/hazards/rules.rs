//! The form of a rule, and the hazards from gfx8 to gfx1201 of all but MFMA, one to a row.

use wavecheck_amdgpu_isa::Feature::{self, *};
use wavecheck_amdgpu_isa::{Encoding, Extension, Field, Place, scalar};

use super::op::{Op, Set, Unit};
use super::{Event, matrix};
use crate::rows::Control;

pub struct Rule {
    /// The two instructions, in words.
    pub name: &'static str,
    pub source: Source,
    pub feature: Feature,
    /// Whether an instruction is the first of the two.
    pub starts: fn(&Op) -> bool,
    /// Whether it must also write a pair of SGPRs that the wave's vector instructions have read, in any function.
    pub is_of_cached_pairs: bool,
    /// Whether a finding names the [leader](Op::leader) of the first in its place.
    pub names_leader: bool,
    /// How much must have passed between the first and the second. Zero if they are independent.
    pub needs: fn(&Op, &Op) -> u32,
    /// No less than any answer of `needs`.
    pub window: u32,
    pub remedy: Remedy,
}

#[derive(Clone, Copy)]
pub enum Source {
    /// The tables of manually inserted wait states in AMD's ISA guides.
    Guide,
    /// Only `GCNHazardRecognizer.cpp` has it.
    Llvm,
    /// It was found on a card, and LLVM 22 does not know it yet.
    Card,
}

#[derive(Clone, Copy)]
pub enum Remedy {
    WaitStates,
    /// Only vector instructions count.
    VectorSlots,
    /// What to insert, which instructions a counter counts, and how many of them an instruction leaves outstanding.
    Counter(&'static str, fn(&Op) -> bool, fn(&Op) -> Option<u32>),
    /// What to insert, and how much each instruction after the first counts towards `needs`.
    Wait(&'static str, fn(&Op, &Op) -> u32),
    /// The two are harmless, but lead on to the next row. The function is as for `Wait`.
    Primes(Link, fn(&Op, &Op) -> u32),
}

/// What the first instruction of the next row is.
#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    /// The second of this one.
    Second,
    /// The same, with the first of this one as its [leader](Op::leader).
    Both,
    /// The first of this one, with all that has passed since.
    First,
}

impl Rule {
    /// What `op` does to the distance from `first`.
    pub(super) fn progress(&self, first: &Op, op: &Op) -> Event {
        match self.remedy {
            Remedy::WaitStates if matrix::takes_over(first, op) => Event::Passes(ALL),
            Remedy::WaitStates => Event::Passes(op.wait_states()),
            Remedy::VectorSlots => Event::Passes(op.is_valu().into()),
            Remedy::Counter(_, is_counted, left) => {
                left(op).map_or(Event::Passes(is_counted(op).into()), Event::Leaves)
            }
            Remedy::Wait(_, counts) | Remedy::Primes(_, counts) => Event::Passes(counts(first, op)),
        }
    }
}

/// What an instruction counts that ends a hazard outright.
pub const ALL: u32 = 1 << 16;

/// Fields of `s_waitcnt_depctr`.
pub const SA_SDST: u32 = 1;
const VA_VCC: u32 = 1 << 1;
pub const VA_SDST: u32 = 7 << 9;
pub const VM_VSRC: u32 = 7 << 2;
pub const VA_VDST: u32 = 15 << 12;

pub fn when(holds: bool, count: u32) -> u32 {
    if holds { count } else { 0 }
}

pub const fn states(
    name: &'static str,
    source: Source,
    feature: Feature,
    window: u32,
    starts: fn(&Op) -> bool,
    needs: fn(&Op, &Op) -> u32,
) -> Rule {
    let (is_of_cached_pairs, names_leader, remedy) = (false, false, Remedy::WaitStates);
    Rule { name, source, feature, starts, is_of_cached_pairs, names_leader, needs, window, remedy }
}

/// Two instructions in a row, which a third must then not follow.
pub const fn leads(feature: Feature, starts: fn(&Op) -> bool, needs: fn(&Op, &Op) -> u32) -> Rule {
    until("", feature, starts, needs, Remedy::Primes(Link::Both, |_, _| ALL))
}

/// A hazard that no number of wait states ends.
pub const fn until(
    name: &'static str,
    feature: Feature,
    starts: fn(&Op) -> bool,
    needs: fn(&Op, &Op) -> u32,
    remedy: Remedy,
) -> Rule {
    Rule { remedy, ..states(name, Source::Llvm, feature, 1, starts, needs) }
}

pub fn writes_vgpr(op: &Op) -> bool {
    op.is_valu() && !op.writes.vectors().is_empty()
}

fn writes_sgpr(op: &Op) -> bool {
    op.is_valu() && !op.writes.scalars().is_empty()
}

pub fn writes_exec(op: &Op) -> bool {
    op.is_valu() && op.writes.has_exec()
}

fn writes_m0(op: &Op) -> bool {
    op.unit == Unit::Scalar && op.writes.meets(&Set::scalar(scalar::M0, 1))
}

/// Whether the result of `first` is a factor of the product `second`, or says where a sparse one's elements are.
pub fn multiplies(first: &Op, second: &Op) -> bool {
    let Some(matrix) = second.matrix else { return false };
    let mut fields = [Field::Src0, Field::Src1].into_iter().chain(matrix.is_sparse.then_some(Field::Src2));
    fields.any(|field| first.writes.meets(&second.at(field)))
}

fn is_lane_move(op: &Op) -> bool {
    op.is("v_readlane") || op.is("v_readfirstlane") || op.is("v_writelane")
}

/// A store or an atomic with more than two words of data, which it reads late.
fn is_wide_store(op: &Op) -> bool {
    let is_wide = op.inst.operand(Field::Data).is_some_and(|data| data.dwords > 2);
    op.unit == Unit::VectorMemory && is_wide && op.reads.meets(&op.at(Field::Data))
}

fn has_scalar_offset(op: &Op) -> bool {
    !op.at(Field::ScalarOffset).is_empty()
}

fn overwrites_data(store: &Op, op: &Op) -> bool {
    op.is_valu() && op.writes.meets(&store.at(Field::Data))
}

/// Whether its result is shifted into place within a register.
fn shifts_result(op: &Op) -> bool {
    const DWORD: u32 = 6;
    match op.inst.extension {
        Some(Extension::Sdwa) => {
            op.inst.encoding != Encoding::Vopc
                && op.inst.get(Field::DstSel) != DWORD
                && !op.is("v_cvt_f32_")
                && !op.is("v_cvt_pk_f32_")
        }
        _ => op.inst.encoding == Encoding::Vop3 && op.inst.bit(Field::OpSel, 3),
    }
}

/// LLVM has not always counted a flat access as either.
fn is_global(op: &Op) -> bool {
    op.unit == Unit::VectorMemory && op.inst.encoding != Encoding::Flat
}

fn orders_lds_and_memory(_: &Op, op: &Op) -> u32 {
    when(op.leaves_the_alu() || op.is("s_waitcnt_vscnt") && op.inst.get(Field::Imm) == 0, ALL)
}

/// The SGPRs that a scalar or a vector ALU instruction writes.
fn written_sgprs(op: &Op) -> Set {
    if matches!(op.unit, Unit::Scalar | Unit::Vector) { op.writes.general_scalars() } else { Set::default() }
}

fn reads_written_sgpr(writer: &Op, op: &Op) -> bool {
    let is_reader = op.is_valu() || op.unit == Unit::Scalar && !writer.is_valu();
    is_reader && [&op.reads, &op.masks].into_iter().any(|read| written_sgprs(writer).meets(read))
}

/// Whether `op` waits for the SGPR that `writer` wrote, or makes that write no longer matter.
fn commits(writer: &Op, op: &Op) -> bool {
    let vcc = Set::scalar(scalar::VCC, 2);
    let is_vcc = writer.writes.meets(&vcc);
    // The scalar unit reads no SGPR until the vector unit has written it.
    let is_awaited = match (writer.is_valu(), is_vcc) {
        (false, _) => op.drains(SA_SDST),
        (true, true) => {
            op.drains(VA_VCC) || op.unit == Unit::Scalar && (op.reads.meets(&vcc) || op.is("s_cbranch_vcc"))
        }
        // LLVM counts the trap handler's registers here, which hold the ids of the work-group.
        (true, false) => {
            let reads_sgpr = !op.reads.general_scalars().is_empty() || op.reads.meets(&Set::scalar(scalar::TTMP, 16));
            op.drains(VA_SDST) || op.unit == Unit::Scalar && reads_sgpr
        }
    };
    // Mesa's compiler has it that no memory instruction starts before that, whatever its encoding.
    let is_memory = matches!(op.unit, Unit::ScalarMemory | Unit::VectorMemory);
    is_awaited || is_memory || op.writes.meets(&if is_vcc { vcc } else { writer.writes.general_scalars() })
}

/// What `op` counts towards the end of gfx11's partial forwarding. A result that is overwritten takes no more part.
fn forwards(writer: &Op, op: &Op) -> u32 {
    let overwrites = |writer: &Op| op.writes.vectors().meets(&writer.writes);
    let ends = op.leaves_the_alu() || op.drains(VA_VDST) || overwrites(writer) || writer.follows(overwrites);
    when(ends, ALL) + u32::from(op.is_valu())
}

fn leaves_clause(member: &Op, op: &Op) -> u32 {
    when(member.unit != op.unit, ALL)
}

const END_OF_CLAUSE: Remedy = Remedy::Wait("an instruction of another kind", leaves_clause);
const WAIT_FOR_STORES: Remedy = Remedy::Wait("s_waitcnt_vscnt null, 0", orders_lds_and_memory);

use Source::*;

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    // gfx8 and gfx9.
    states("s_setreg, then an access to the same hardware register", Guide, ManualWaitStates, 2, |op| op.is("s_setreg"), |a, b| {
        when((b.is("s_getreg") || b.is("s_setreg")) && (a.inst.get(Field::Imm) ^ b.inst.get(Field::Imm)) & 63 == 0, 2)
    }),
    states("a vector write of an SGPR, then a memory instruction that reads it", Guide, ManualWaitStates, 5, writes_sgpr, |a, b| {
        when(b.unit == Unit::VectorMemory && a.writes.scalars().meets(&b.reads), 5)
    }),
    states("a vector write of an SGPR, then its use to pick a lane", Guide, ManualWaitStates, 4, writes_sgpr, |a, b| {
        when(is_lane_move(b) && a.writes.meets(&b.at(Field::Src1)), 4)
    }),
    states("a vector write of VCC, then v_div_fmas", Guide, ManualWaitStates, 4, writes_sgpr, |a, b| {
        when(b.is("v_div_fmas") && a.writes.meets(&b.masks), 4)
    }),
    states("a vector write of VCC or EXEC, then a vector read of VCCZ or EXECZ", Guide, ManualWaitStates, 5, writes_sgpr, |a, b| {
        let reads = |first, flag| b.reads_operand(Place::Special(flag)) && a.writes.meets(&Set::scalar(first, 2));
        when(b.is_valu() && (reads(scalar::VCC, scalar::VCCZ) || reads(scalar::EXEC, scalar::EXECZ)), 5)
    }),
    states("a vector write of a VGPR, then DPP that reads it", Guide, ManualWaitStates, 2, writes_vgpr, |a, b| {
        when(b.is_dpp() && a.writes_source_of(b), 2)
    }),
    states("a vector write of EXEC, then DPP", Guide, ManualWaitStates, 5, writes_exec, |_, b| when(b.is_dpp(), 5)),
    states("a store of more than 64 bits, then a write of its data", Guide, ManualWaitStates, 2, |op| is_wide_store(op) && !has_scalar_offset(op), |a, b| {
        when(overwrites_data(a, b), 1 + u32::from(a.has(OverlappedValu)))
    }),
    states("a scalar write of M0, then a message", Guide, ManualWaitStates, 1, writes_m0, |_, b| when(b.is("s_sendmsg") || b.is("s_ttracedata"), 1)),
    states("a scalar write of M0, then its use as an index or as an address in LDS", Guide, LateM0, 1, writes_m0, |_, b| {
        when(b.is("s_movrel") || b.inst.is_set(Field::Lds) || ["_addtid", "_load_lds_"].iter().any(|it| b.inst.mnemonic().contains(it)), 1)
    }),
    Rule { source: Guide, ..until("with XNACK, a clause of memory instructions that overwrites one of its own sources", ManualWaitStates, |op| op.modes.may_replay && op.is_clause_member() && !op.writes.is_empty(), |a, b| {
        when(a.unit == b.unit && b.is_clause_member() && [(a, a), (a, b), (b, b)].into_iter().any(|(reader, writer)| writer.writes.meets(&reader.reads)), 1)
    }, END_OF_CLAUSE) },
    // LLVM lets the first load of a clause overwrite what the stores before it read, and only a second ends the clause.
    until("", ManualWaitStates, |op| op.modes.may_replay && op.is_clause_member() && op.writes.is_empty(), |a, b| {
        when(a.unit == b.unit && b.is_clause_member() && !b.writes.is_empty(), 1)
    }, Remedy::Primes(Link::Both, leaves_clause)),
    Rule { source: Guide, names_leader: true, ..until("with XNACK, a clause of memory instructions that overwrites a source of one of its stores", ManualWaitStates, |_| false, |a, b| {
        when(a.unit == b.unit && b.is_clause_member() && a.follows(|store| a.writes.meets(&store.reads) || b.writes.meets(&store.reads)), 1)
    }, END_OF_CLAUSE) },

    // gfx942 and gfx950.
    states("a transcendental, then another kind of vector instruction that reads its result", Guide, OverlappedValu, 1, |op| op.is_transcendental, |a, b| {
        when(b.is_valu() && !b.is_transcendental && a.writes_source_of(b), 1)
    }),
    states("a write of part of a VGPR by SDWA or op_sel, then a vector read of it", Guide, OverlappedValu, 1, shifts_result, |a, b| {
        when(b.is_valu() && a.writes_source_of(b), 1)
    }),
    states("a vector write of an SGPR, then its use as a vector instruction's constant", Guide, OverlappedValu, 2, writes_sgpr, |a, b| {
        when(b.is_valu() && a.writes.scalars().meets(&b.reads.without(&b.masks)), 2)
    }),
    states("a vector write of an SGPR, then its use as a lane mask", Llvm, OverlappedValu, 2, writes_sgpr, |a, b| when(a.writes.meets(&b.masks), 2)),
    states("a vector write of EXEC, then a move to or from one lane", Guide, OverlappedValu, 4, writes_exec, |_, b| when(is_lane_move(b), 4)),
    states("a vector write of a VGPR, then a read of one of its lanes", Guide, OverlappedValu, 1, writes_vgpr, |a, b| {
        when(b.is("v_read") && a.writes_source_of(b), 1)
    }),
    states("a vector write of a VGPR, then a swap of its lanes", Llvm, WiderMatrices, 2, writes_vgpr, |a, b| {
        when(b.is("v_permlane") && a.writes_source_of(b), 2)
    }),
    states("a compare that writes EXEC, then a swap of lanes", Llvm, WiderMatrices, 4, |op| op.is("v_cmpx"), |_, b| when(b.is("v_permlane"), 4)),
    states("a buffer store of more than 64 bits with an SGPR for its offset, then a write of its data", Card, WiderMatrices, 1, |op| is_wide_store(op) && has_scalar_offset(op), |a, b| {
        when(overwrites_data(a, b), 1)
    }),

    // gfx1010 to gfx1013.
    until("a memory instruction that reads an SGPR, then a scalar write of it", Rdna1Errata, |op| matches!(op.unit, Unit::VectorMemory | Unit::Lds), |a, b| {
        let written = if b.unit == Unit::Scalar { b.at(Field::Dst) } else { b.at(Field::Data) };
        when(matches!(b.unit, Unit::Scalar | Unit::ScalarMemory) && b.writes.meets(&written) && (written.meets(&a.reads) || written.has_exec()), 1)
    }, Remedy::Wait("a vector instruction, or s_waitcnt_depctr vm_vsrc(0)", |_, op| {
        when(op.is_valu() || op.drains(VM_VSRC) || op.waitcnt().is_some() && op.inst.get(Field::Imm) == 0, ALL)
    })),
    until("a scalar load that reads an SGPR, then a vector write of it", Rdna1Errata, |op| op.unit == Unit::ScalarMemory, |a, b| {
        when(b.is_valu() && b.writes.meets(&a.reads), 1)
    }, Remedy::Wait("a scalar ALU instruction, or s_waitcnt lgkmcnt(0)", |_, op| {
        let is_alu = op.unit == Unit::Scalar && op.inst.encoding != Encoding::Sopp && !op.is("s_waitcnt_v");
        when(is_alu || op.waitcnt().is_some_and(|counts| counts.lgkm == Some(0)), ALL)
    })),
    until("a scalar read of EXEC, then a vector write of it", Rdna1Errata, |op| !op.is_valu() && op.reads.has_exec(), |_, b| when(writes_exec(b), 1),
        Remedy::Wait("s_waitcnt_depctr sa_sdst(0)", |_, op| when(writes_sgpr(op) || op.drains(SA_SDST), ALL))),
    until("", Rdna1Errata, |op| op.unit == Unit::Lds, |_, b| when(matches!(b.control, Control::Branch(_)), 1), Remedy::Primes(Link::Second, orders_lds_and_memory)),
    until("a branch after an access to LDS, then an access to memory", Rdna1Errata, |_| false, |_, b| when(is_global(b), 1), WAIT_FOR_STORES),
    until("", Rdna1Errata, is_global, |_, b| when(matches!(b.control, Control::Branch(_)), 1), Remedy::Primes(Link::Second, orders_lds_and_memory)),
    until("a branch after an access to memory, then an access to LDS", Rdna1Errata, |_| false, |_, b| when(b.unit == Unit::Lds, 1), WAIT_FOR_STORES),
    Rule { window: 3, ..until("an atomic on floats, then s_denorm_mode", Rdna1Errata, |op| op.unit == Unit::VectorMemory && op.inst.mnemonic().contains("atomic_f"), |_, b| {
        when(b.is("s_denorm_mode"), 3)
    }, Remedy::Wait("3 wait states, a vector instruction or a wait for memory", |_, op| {
        when(op.is_valu() || op.is("s_wait") && !op.is("s_waitcnt_depctr"), ALL) + op.wait_states()
    })) },
    until("a compare that writes EXEC, then a permutation of lanes", PermlaneMissesExec, |op| op.is("v_cmpx"), |_, b| when(b.is("v_permlane"), 1),
        Remedy::Wait("a vector instruction other than v_nop", |_, op| when(op.is_valu() && !op.is("v_nop"), ALL))),

    // gfx11 and gfx12. Six vector instructions end the first, or two transcendentals.
    Rule { window: 6, ..until("a transcendental, then a vector instruction that reads its result", LateTranscendentals, |op| op.is_transcendental, |a, b| {
        when(b.is_valu() && a.writes_source_of(b), 6)
    }, Remedy::Wait("s_waitcnt_depctr va_vdst(0)", |_, op| {
        when(op.leaves_the_alu() || op.drains(VA_VDST), ALL) + when(op.is_valu(), if op.is_transcendental { 3 } else { 1 })
    })) },
    until("", LateMaskReads, |op| op.inst.target.wave64 && !op.masks.is_empty() && !op.masks.has_exec(), |a, b| {
        when(written_sgprs(b).meets(&a.masks), 1)
    }, Remedy::Primes(Link::Second, |a, op| {
        // LLVM 22 no longer lets a scalar source end this, but its earlier releases do, and so does Mesa.
        let has_literal = op.inst.operands.iter().any(|operand| matches!(operand.place, Place::Literal(_)));
        when(op.drains(SA_SDST) || op.writes.meets(&a.masks) || op.is_valu() && (has_literal || !op.masks.is_empty() || !op.reads.scalars().is_empty()), ALL)
    })),
    until("a write of an SGPR that has just been a lane mask, then a read of it", LateMaskReads, |_| false, |a, b| when(reads_written_sgpr(a, b), 1),
        Remedy::Wait("s_waitcnt_depctr with sa_sdst, va_sdst or va_vcc at 0", |a, op| when(commits(a, op) || a.is_valu() && op.drains(VA_VDST), ALL))),
    // At most two vector instructions come between the two writes, and four more before the read.
    Rule { window: 3, ..until("", LateMaskReads, |op| op.inst.target.wave64 && writes_vgpr(op), |_, b| when(b.unit == Unit::Scalar && b.writes.has_exec(), 3), Remedy::Primes(Link::First, forwards)) },
    Rule { window: 3, ..until("", LateMaskReads, |_| false, |a, b| when(writes_vgpr(b) && !b.writes.vectors().meets(&a.writes), 3), Remedy::Primes(Link::Both, forwards)) },
    Rule { window: 5, ..until("a vector write just after a scalar write of EXEC, then a read of its result and of one from just before", LateMaskReads, |_| false, |a, b| {
        when(b.is_valu() && a.follows(|earlier| b.reads_apart(earlier, a)), 5)
    }, Remedy::Wait("s_waitcnt_depctr va_vdst(0)", forwards)) },
    // By Mesa's compiler, ten scalar instructions also end it for a scalar write.
    Rule { window: 10, is_of_cached_pairs: true, ..until("a write of an SGPR that a vector instruction has ever read, then a read of it", CachedSgprs, |op| !written_sgprs(op).is_empty(), |a, b| {
        when(reads_written_sgpr(a, b), 10)
    }, Remedy::Wait("s_wait_alu with sa_sdst, va_sdst or va_vcc at 0", |a, op| {
        when(commits(a, op), ALL) + u32::from(!a.is_valu() && op.unit == Unit::Scalar && op.inst.encoding != Encoding::Sopp)
    })) },
    Rule { source: Guide, ..until("WMMA, then WMMA that multiplies its result", True16, |op| op.matrix.is_some(), |a, b| when(multiplies(a, b), 1), Remedy::VectorSlots) },
];
