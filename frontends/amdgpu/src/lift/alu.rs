//! The code around an ALU meaning: it reads all sources through their modifiers, applies the meaning, then writes.

use smallvec::SmallVec;
use wavecheck_amdgpu_isa::{Encoding, Extension, Feature, Field, Inst, Operand, Place, scalar};
use wavecheck_ir::{FloatCmp, Op, RemarkKind, Ty};

use super::operands::{operand, words};
use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::meanings::minifloat::EightBit;
use crate::meanings::{In, convert, float, int};
use crate::registers::Register;
use crate::rows::{Alu, Quirk, Type};
use crate::waits::Part;

type Values<'a> = SmallVec<[V<'a>; 4]>;

/// What an instruction is about to write.
pub struct Outcome<'a> {
    /// One value, or the words of a result that is wider than any value.
    results: Values<'a>,
    flag: Option<V<'a>>,
    /// The lanes that write.
    lanes: V<'a>,
}

/// A source's bits, before one element of them is picked.
#[derive(Clone, Copy)]
struct Source<'a> {
    bits: V<'a>,
    ty: Type,
    /// Which bit of each per-source modifier is this source's.
    index: Option<usize>,
    /// Whether a 16-bit source is the high half.
    is_high: bool,
}

/// An instruction's modifiers, less those that its meaning reads for itself.
#[derive(Clone, Copy)]
struct Modifiers<'i> {
    inst: &'i Inst,
    row: &'i Alu,
}

impl Modifiers<'_> {
    fn get(self, field: Field) -> u32 {
        if self.row.modifiers.contains(&field) { 0 } else { self.inst.get(field) }
    }

    fn bit(self, field: Field, index: Option<usize>) -> bool {
        index.is_some_and(|index| self.get(field) >> index & 1 != 0)
    }

    /// Whether the low or the high element of a packed source comes from the high half of its bits.
    fn selects_high(self, index: Option<usize>, for_high: bool) -> bool {
        let field = if for_high { Field::OpSelHi } else { Field::OpSel };
        if self.inst.encoding == Encoding::Vop3p && self.inst.row.allowed(field) != 0 {
            self.bit(field, index)
        } else {
            for_high
        }
    }

    /// Which half a 16-bit result goes to, if the other half is kept.
    fn result_half(self, destination: Operand) -> Part {
        let keeps = self.inst.target.has(Feature::KeepsOtherHalf) || self.inst.row.allowed(Field::OpSel) != 0;
        let is_high = destination.half == Some(1) || self.bit(Field::OpSel, Some(3)) || self.row.has(Quirk::HighHalf);
        if keeps && !is_scalar(self.inst) && !matches!(destination.place, Place::Scalar(_)) {
            Part::half(is_high)
        } else {
            Part::Whole
        }
    }
}

fn is_scalar(inst: &Inst) -> bool {
    inst.encoding < Encoding::Smem
}

fn mixed_half(row: &Alu) -> Type {
    if row.has(Quirk::MixesBfloats) { Type::BF16 } else { Type::F16 }
}

/// The position and width of what an SDWA selector names.
fn sdwa_field(selector: u32) -> (u64, u64) {
    [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)][selector as usize]
}

impl<'a> Lifter<'a> {
    pub(super) fn compute(&mut self, inst: &Inst, row: &Alu) -> Step<Outcome<'a>> {
        let modifiers = Modifiers { inst, row };
        let mut lanes = if is_scalar(inst) { self.ir.bool(true) } else { self.exec() };
        if row.has(Quirk::Approximate) {
            self.ir.builder().remark(RemarkKind::Approximated, inst.mnemonic());
        }
        if row.has(Quirk::Sliding) {
            return Ok(Outcome { results: self.slide(modifiers)?, flag: None, lanes });
        }
        let mut sources = self.sources(modifiers)?;
        if matches!(inst.extension, Some(Extension::Dpp | Extension::Dpp8)) {
            // The hardware swaps these operands before DPP moves the first. A float subtraction only negates one.
            let is_shift = matches!(row.op, Op::Shl | Op::LShr | Op::AShr);
            let is_swapped = row.has(Quirk::Reversed)
                && !row.result.is_float()
                && (!is_shift || self.target.has(Feature::DppMovesShiftedValue));
            let moved = &mut sources[usize::from(is_swapped)].bits;
            (*moved, lanes) = self.dpp(inst, *moved, lanes);
        }
        let (result, flag) = if row.has(Quirk::Packed) {
            let [low, high] = [false, true].map(|for_high| {
                let halves = sources.iter().map(|&source| self.element(modifiers, source, source.ty, for_high));
                self.apply(modifiers, halves.collect::<Step<_>>()?)
            });
            (low?.0.join(high?.0), None)
        } else {
            let values: Values = sources.iter().map(|&source| self.value(modifiers, source)).collect::<Step<_>>()?;
            let (result, flag) = self.apply(modifiers, values.clone())?;
            (self.chained(modifiers, values, result, flag, lanes), flag)
        };
        let results = Values::from_elem(result, usize::from(row.result != Type::Flag));
        let flag = flag.or((row.result == Type::Flag).then_some(result));
        Ok(Outcome { results, flag: flag.or_else(|| row.has(Quirk::SetsScc).then(|| result.ne(0))), lanes })
    }

    /// `result`, or the same value as half of a 64-bit one, for the vector instructions that pass on a carry.
    fn chained(
        &mut self,
        Modifiers { inst, row }: Modifiers,
        mut values: Values<'a>,
        result: V<'a>,
        flag: Option<V<'a>>,
        lanes: V<'a>,
    ) -> V<'a> {
        let Some(carries) = flag.filter(|_| !is_scalar(inst) && !inst.is_set(Field::Clamp)) else { return result };
        if row.has(Quirk::Reversed) {
            values.swap(0, 1);
        }
        match (row.op, &values[..]) {
            (Op::Add | Op::Sub, &[a, b]) => self.note_low_half(row.op, [a, b], result, carries, lanes),
            (Op::AddWithCarry, &[a, b, carry]) => {
                return self.high_half(Op::Add, [a, b, carry], lanes).unwrap_or(result);
            }
            (Op::SubWithBorrow, &[a, b, carry]) => {
                return self.high_half(Op::Sub, [a, b, carry], lanes).unwrap_or(result);
            }
            _ => {}
        }
        result
    }

    fn sources(&mut self, modifiers @ Modifiers { inst, row }: Modifiers) -> Step<SmallVec<[Source<'a>; 4]>> {
        let mut operands: SmallVec<[Operand; 4]> = inst.sources().collect();
        if row.has(Quirk::Accumulates) {
            operands.push(operand(inst, Field::Dst)?);
        } else if row.has(Quirk::SavesExec) || row.has(Quirk::UpdatesExec) {
            operands.push(Operand { place: Place::Scalar(scalar::EXEC), ..operand(inst, Field::Dst)? });
        }
        let mut sources = SmallVec::new();
        for (position, &ty) in row.sources.iter().enumerate() {
            sources.push(match operands.get(position) {
                Some(&operand) => self.source(modifiers, operand, ty)?,
                None if ty != Type::Flag => return Err(unsupported(inst, "with too few sources")),
                None => {
                    let bits = if is_scalar(inst) { self.scc() } else { self.mask_bits(scalar::VCC) };
                    Source { bits, ty, index: None, is_high: false }
                }
            });
        }
        Ok(sources)
    }

    fn source(
        &mut self,
        modifiers @ Modifiers { inst, row }: Modifiers,
        operand: Operand,
        ty: Type,
    ) -> Step<Source<'a>> {
        let index = [Field::Src0, Field::Src1, Field::Src2].iter().position(|&field| field == operand.field);
        let is_packed = inst.encoding == Encoding::Vop3p || row.has(Quirk::Packed);
        let is_half = !is_packed && (ty.ty() == Ty::I16 || operand.half.is_some());
        let selects = modifiers.bit(Field::OpSel, if operand.field == Field::Dst { Some(3) } else { index });
        if selects && !is_half && !is_packed {
            return Err(unsupported(inst, "with op_sel on a source that is not 16 bits wide"));
        }
        let is_high = is_half && (selects || operand.half == Some(1));
        let part = if is_half && inst.extension != Some(Extension::Sdwa) { Part::half(is_high) } else { Part::Whole };
        let ty = if ty == Type::Mixed && !modifiers.bit(Field::OpSelHi, index) { Type::F32 } else { ty };
        let mut bits = match operand.place {
            Place::Vector(_) if self.context.indexes(self.target, operand.field) => {
                let first = self.gpr_index();
                let mut word = |at| self.read_indexed(operand.place, first + at);
                if operand.dwords == 2 { word(0)?.join(word(1)?) } else { word(0)? }
            }
            Place::Float(_) if row.has(Quirk::HalfConstants) => self.bits(operand, Type::F16, part)?,
            _ => self.bits(operand, if ty == Type::Mixed { mixed_half(row) } else { ty }, part)?,
        };
        let is_inline = matches!(operand.place, Place::Int(_) | Place::Float(_));
        if is_inline
            && is_packed
            && inst.encoding == Encoding::Vop2
            && self.target.has(Feature::PackedInlineInBothHalves)
        {
            bits = bits.half(false).join(bits.half(false));
        }
        if is_packed
            && operand.dwords == 2
            && matches!(operand.place, Place::Scalar(_))
            && self.target.has(Feature::PackedScalarsRepeat)
        {
            bits = bits.half(false).join(bits.half(false));
        }
        if (ty == Type::Flag || is_scalar(inst)) && !bits.is_uniform() {
            return Err(unsupported(inst, "with a VGPR as a lane mask"));
        }
        Ok(Source { bits, ty, index, is_high })
    }

    fn gpr_index(&mut self) -> V<'a> {
        self.scalar(scalar::M0) & 0xff
    }

    /// A source as the meaning gets it.
    fn value(&self, modifiers @ Modifiers { inst, row }: Modifiers, source: Source<'a>) -> Step<V<'a>> {
        let Source { mut bits, ty, index, is_high } = source;
        if let Some(element) = ty.element() {
            let [low, high] = [false, true].map(|for_high| self.element(modifiers, source, element, for_high));
            return Ok(low?.join(high?));
        }
        if let (Some(Extension::Sdwa), Some(at @ ..2)) = (inst.extension, index) {
            let (at, width) = sdwa_field(inst.get([Field::Src0Sel, Field::Src1Sel][at]));
            bits = bits.field(at, width, modifiers.bit(Field::Sext, index));
        }
        let is_mixed = row.sources[0] == Type::Mixed;
        let (negates, negates_high) = (modifiers.bit(Field::Neg, index), modifiers.bit(Field::NegHi, index));
        if inst.encoding == Encoding::Vop3p
            && !is_mixed
            && (negates_high && !negates || modifiers.bit(Field::OpSel, index))
        {
            return Err(unsupported(inst, "with op_sel or neg_hi on a source that has no halves"));
        }
        let value = match ty {
            Type::Flag if bits.ty() == Ty::I1 => return Ok(bits),
            Type::Flag => return Ok(self.mask(bits)),
            Type::U24 | Type::I24 => bits.field(0, 24, ty.is_signed()),
            Type::Mixed if row.has(Quirk::MixesBfloats) => {
                convert::bf16_to_f32(bits.half(modifiers.bit(Field::OpSel, index)))
            }
            Type::Mixed => {
                convert::f16_to_f32(self.flush_source(row, Type::F16, bits.half(modifiers.bit(Field::OpSel, index))))
            }
            _ if is_high => bits.half(true).to(ty.ty()),
            _ => bits.to(ty.ty()),
        };
        let is_absolute = modifiers.bit(Field::Abs, index) || is_mixed && negates_high;
        Ok(self.flush_source(row, ty, signed(modifiers, ty, value, is_absolute, negates)?))
    }

    /// The low or the high element of a packed source, which has the type `ty`.
    fn element(
        &self,
        modifiers: Modifiers,
        Source { bits, index, .. }: Source<'a>,
        ty: Type,
        for_high: bool,
    ) -> Step<V<'a>> {
        let value = bits.half(modifiers.selects_high(index, for_high));
        let negation = if for_high && modifiers.inst.encoding == Encoding::Vop3p { Field::NegHi } else { Field::Neg };
        let value = signed(modifiers, ty, value, modifiers.bit(Field::Abs, index), modifiers.bit(negation, index))?;
        Ok(self.flush_source(modifiers.row, ty, value))
    }

    fn flush_source(&self, row: &Alu, ty: Type, value: V<'a>) -> V<'a> {
        // An instruction that always flushes does so in its own precision, and not for a narrower source.
        let always = row.has(Quirk::Flushes) && (ty != Type::F16 || row.sources[0] == ty);
        let flushes =
            always || self.context.flushes_sources(ty.ty()) && !row.has(Quirk::KeepsSubnormals) && self.obeys_mode(row);
        if flushes && ty.is_float() { value.unary(Op::FlushSubnormal) } else { value }
    }

    fn obeys_mode(&self, row: &Alu) -> bool {
        !(matches!(row.op, Op::FMin | Op::FMax) && self.target.has(Feature::ExtremesKeepSubnormals))
    }

    pub(super) fn eight_bit_formats(&self) -> EightBit {
        let formats = if self.target.has(Feature::FnuzFloats) { EightBit::FNUZ } else { EightBit::OCP };
        formats.saturating(self.context.saturates())
    }

    /// The result, after its modifiers, and the flag.
    fn apply(
        &self,
        modifiers @ Modifiers { inst, row }: Modifiers,
        mut values: Values<'a>,
    ) -> Step<(V<'a>, Option<V<'a>>)> {
        let mut types = row.sources.clone();
        if row.has(Quirk::Reversed) {
            values.swap(0, 1);
            types.swap(0, 1);
        }
        let (result, clamps) = (row.result.ty(), modifiers.get(Field::Clamp) != 0);
        let is_bfloat = row.result.element().unwrap_or(row.result) == Type::BF16;
        if is_bfloat && modifiers.get(Field::Omod) != 0 || clamps && row.has(Quirk::RefusesClamp) {
            return Err(unsupported(inst, "with this output modifier"));
        }
        let round_as = if types.contains(&Type::F64) {
            Ty::I64
        } else if types[0] == Type::Mixed {
            Ty::I32
        } else {
            result
        };
        let input = |width: Option<Ty>| {
            let [a, b, c, d] = [0, 1, 2, 3].map(|at| if at < values.len() { at } else { 0 }).map(|at| match width {
                Some(width) if types[at] != Type::Flag => {
                    values[at].extend(width.max(values[at].ty()), types[at].is_signed())
                }
                _ => values[at],
            });
            In {
                a,
                b,
                c,
                d,
                op: row.op,
                result,
                modifiers: row.modifiers.iter().rev().fold(0, |bits, &field| bits << 4 | inst.get(field)),
                round: self.context.round(round_as),
                ieee: self.context.ieee(),
                eight_bit: self.eight_bit_formats(),
            }
        };
        let flag = row.flag.map(|flag| flag(input(None)));
        let value = match row.has(Quirk::Exact) {
            true if clamps => {
                let exact = (row.meaning)(input(Some(Ty::I64)));
                int::saturate(exact, result.bits().into(), row.result.is_signed()).to(result)
            }
            true => (row.meaning)(input(Some(result))),
            // On an instruction that takes floats and gives something else, `clamp` only concerns exceptions.
            false if clamps && !row.result.is_float() && !is_bfloat && !types[0].is_float() => {
                return Err(unsupported(inst, "with clamp"));
            }
            false => (row.meaning)(input(None)),
        };
        let floats = || values.iter().zip(&types).filter(|(_, ty)| ty.is_float()).map(|(&value, _)| value);
        let value =
            if row.has(Quirk::PassesNan) { float::pass_nan(value, &floats().collect::<Values>()) } else { value };
        let value = match self
            .program
            .lean
            .and_then(|lean| Some((lean, float::approximated(inst.mnemonic()).filter(|_| !is_bfloat)?)))
        {
            Some((lean, exact)) => self.ir.make(|b| b.leaning(lean, value.value, values[0].value, exact)),
            None => value,
        };
        let is_half = row.result.element().unwrap_or(row.result) == Type::F16;
        let value = match is_half && self.context.saturates() {
            true if types.iter().chain([&row.result]).any(|ty| ty.element().is_some()) => {
                return Err(unsupported(inst, "with the mode FP16_OVFL"));
            }
            true => float::hold_overflow(value, floats(), row.has(Quirk::HasPole)),
            false => value,
        };
        Ok((self.finish(modifiers, value), flag))
    }

    /// Applies the float modes and the output modifiers.
    fn finish(&self, modifiers @ Modifiers { row, .. }: Modifiers, value: V<'a>) -> V<'a> {
        let (ty, clamps) = (row.result.element().unwrap_or(row.result), modifiers.get(Field::Clamp) != 0);
        let finish = |value| match ty {
            Type::BF16 => self.finish_float(modifiers, convert::bf16_to_f32(value), true).half(true),
            _ => self.finish_float(modifiers, value, clamps),
        };
        if !(ty.is_float() || ty == Type::BF16 && clamps) {
            value
        } else if ty == row.result {
            finish(value)
        } else {
            finish(value.half(false)).join(finish(value.half(true)))
        }
    }

    fn finish_float(&self, modifiers: Modifiers, mut value: V<'a>, clamps: bool) -> V<'a> {
        let (row, mode_flushes) = (modifiers.row, self.context.flushes_results(value.ty()));
        let always = row.has(Quirk::Flushes) && (value.ty() == Ty::I32 || row.sources[0] != Type::Mixed);
        if mode_flushes && self.obeys_mode(row) || always {
            value = value.unary(Op::FlushSubnormal);
        }
        // `omod` is ignored in IEEE mode and where subnormals are kept. Where it applies, it also turns -0 into +0.
        if let Some(&factor) = [2.0, 4.0, 0.5].get((modifiers.get(Field::Omod) as usize).wrapping_sub(1))
            && mode_flushes
            && !self.context.ieee()
        {
            value = value.binary(Op::FMul, value.float(factor)).unary(Op::FlushSubnormal);
            value = value.fcmp(FloatCmp::EQUAL, 0).select(value.like(0), value);
        }
        if clamps {
            let (max, min) =
                if self.context.clamps_nan() { (Op::FMax, Op::FMin) } else { (Op::FMaximum, Op::FMinimum) };
            value = value.binary(max, 0).binary(min, value.float(1.0));
        }
        value
    }

    fn slide(&mut self, modifiers @ Modifiers { inst, row }: Modifiers) -> Step<Values<'a>> {
        let (bytes, reference) =
            (self.integer(operand(inst, Field::Src0)?)?, self.integer(operand(inst, Field::Src1)?)?);
        let addends = operand(inst, Field::Src2)?;
        let mut sums = Values::new();
        for at in 0..4 {
            let addend = match row.result {
                Type::U16 => (self.integer(addends)? >> (16 * at)).to(Ty::I16),
                _ if Register::at(addends.place).is_none() => {
                    return Err(unsupported(inst, "with a constant of 128 bits"));
                }
                _ => self.word(addends, at as u8),
            };
            sums.push(self.apply(modifiers, [(bytes >> (8 * at)).to(Ty::I32), reference, addend].as_slice().into())?.0);
        }
        Ok(match row.result {
            Type::U16 => sums.chunks(2).map(|pair| pair[0].to(Ty::I16).join(pair[1].to(Ty::I16))).collect(),
            _ => sums,
        })
    }

    pub(super) fn commit(&mut self, inst: &Inst, row: &Alu, Outcome { mut results, flag, lanes }: Outcome<'a>) -> Step {
        match flag {
            Some(flag) if is_scalar(inst) => self.set_scc(flag),
            Some(flag) => {
                let exec = row.has(Quirk::WritesExec).then_some(Place::Scalar(scalar::EXEC));
                let mut places = inst.operand(Field::MaskDst).map(|operand| operand.place).into_iter().chain(exec);
                places.try_for_each(|place| self.write_mask(place, flag & lanes))?;
            }
            None => {}
        }
        let Some(&result) = results.first() else { return Ok(()) };
        let destination = operand(inst, Field::Dst)?;
        if row.has(Quirk::SavesExec) || row.has(Quirk::UpdatesExec) {
            let old = self.integer(Operand { place: Place::Scalar(scalar::EXEC), ..destination })?;
            self.set_scalar(scalar::EXEC, result)?;
            results[0] = if row.has(Quirk::SavesExec) { old } else { result };
        }
        let Some(register) = Register::at(destination.place) else { return Ok(()) };
        let modifiers = Modifiers { inst, row };
        let part = if result.ty() == Ty::I16 { modifiers.result_half(destination) } else { Part::Whole };
        let is_indexed = !register.is_scalar() && self.context.indexes(self.target, Field::Dst);
        if inst.extension == Some(Extension::Sdwa) && inst.row.operands[0].dwords == 1 && !is_indexed {
            let value = self.place_sdwa_result(inst, register, result.to(Ty::I32));
            return self.write_part(register, Part::Whole, value, lanes);
        }
        let words: Values = results.into_iter().flat_map(words).collect();
        match part {
            Part::Whole if modifiers.bit(Field::OpSel, Some(3)) => {
                Err(unsupported(inst, "with op_sel on a wide result"))
            }
            Part::Whole if is_indexed && inst.extension != Some(Extension::Sdwa) => {
                let first = self.gpr_index();
                (0..)
                    .zip(words)
                    .try_for_each(|(at, word)| self.write_indexed(destination.place, first + at, word, lanes))
            }
            _ if is_indexed => Err(unsupported(inst, "with part of an indexed destination")),
            Part::Whole => self.write_words(destination.place, &words, lanes),
            half => self.write_part(register, half, result, lanes),
        }
    }

    fn place_sdwa_result(&mut self, inst: &Inst, register: Register, result: V<'a>) -> V<'a> {
        const SIGN_EXTEND: u32 = 1;
        const PRESERVE: u32 = 2;
        let (at, width) = sdwa_field(inst.get(Field::DstSel));
        match inst.get(Field::DstUnused) {
            PRESERVE if width < 32 => self.read_part(register, Part::Whole).with_field(at, width, result),
            unused => result.field(0, width, unused == SIGN_EXTEND) << at,
        }
    }
}

/// Applies `abs` and then `neg`.
fn signed<'a>(
    Modifiers { inst, row }: Modifiers,
    ty: Type,
    value: V<'a>,
    is_absolute: bool,
    negates: bool,
) -> Step<V<'a>> {
    if (is_absolute || negates) && !(ty.is_float() || ty == Type::BF16 || row.has(Quirk::SignModifiers)) {
        return Err(unsupported(inst, "with neg or abs on an integer"));
    }
    let value = if is_absolute { value.fabs() } else { value };
    Ok(if negates { value.fneg() } else { value })
}
