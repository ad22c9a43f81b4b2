//! Reads and writes registers and constants. Every access passes through here, so the checks see them all.

use wavecheck_amdgpu_isa::{Field, Inst, Operand, Place, scalar};
use wavecheck_ir::{Fault, Ty};

use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::launch::{FLAT_SCRATCH_BASE, MAP};
use crate::meanings::float::from_f64;
use crate::meanings::minifloat::BF16;
use crate::registers::{Register, SCC};
use crate::rows::Type;
use crate::waits::Part;

/// The last is 1/2π, which the hardware has rounded down.
const INLINE_FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

pub fn operand(inst: &Inst, field: Field) -> Step<Operand> {
    inst.operand(field).ok_or_else(|| unsupported(inst, &format!("with no {} operand", field.name())))
}

impl<'a> Lifter<'a> {
    /// All of a register, of which only `part` matters.
    pub(super) fn read_part(&mut self, register: Register, part: Part) -> V<'a> {
        self.waits.read(register, part);
        self.check_count(register);
        self.contents(register)
    }

    /// What a register holds, in the lanes that the present instruction can see.
    fn contents(&mut self, register: Register) -> V<'a> {
        match self.known.vectors.get(&register).copied() {
            Some((value, lanes)) if lanes == self.ir.bool(true).value => value,
            Some((value, lanes)) if !self.crosses_lanes && lanes == self.exec().value => value,
            _ => self.ir.read(register.reg()),
        }
    }

    pub(super) fn scalar(&mut self, number: u8) -> V<'a> {
        self.read_part(Register::scalar(number), Part::Whole)
    }

    /// Writes the lanes of `mask`, or a scalar register whatever the mask. For a half, `value` has it in its low bits.
    pub(super) fn write_part(&mut self, register: Register, part: Part, value: V<'a>, mask: V<'a>) -> Step {
        if register.is_scalar() && !value.is_uniform() {
            return Err(Fault::unsupported("a vector value for a scalar register"));
        }
        self.waits.write(register, part);
        self.check_count(register);
        self.written.insert(register);
        self.known.scratch_guard.take_if(|guard| guard.depends_on(register));
        let value = match part {
            Part::Whole => value.to(Ty::I32),
            half => self.contents(register).with_field(if half == Part::High { 16 } else { 0 }, 16, value),
        };
        if register.is_scalar() {
            self.ir.write(register.reg(), value);
        } else {
            self.set_vector(register, value, mask);
        }
        Ok(())
    }

    pub(super) fn set_scalar(&mut self, number: u8, value: V<'a>) -> Step {
        self.write_words(Place::Scalar(number), &words(value), value)
    }

    /// Writes registers from `place` on. NULL takes anything.
    pub(super) fn write_words(&mut self, place: Place, words: &[V<'a>], mask: V<'a>) -> Step {
        let Some(first) = Register::at(place) else { return Ok(()) };
        words
            .iter()
            .zip(0..)
            .try_for_each(|(&word, index)| self.write_part(first.after(index), Part::Whole, word, mask))
    }

    /// Word `index` of an operand that names registers.
    pub(super) fn word(&mut self, operand: Operand, index: u8) -> V<'a> {
        Register::at(operand.place)
            .map_or(self.ir.i32(0), |first| self.read_part(first.after(index.into()), Part::Whole))
    }

    /// An operand of one or two words, as an unsigned integer.
    pub(super) fn integer(&mut self, operand: Operand) -> Step<V<'a>> {
        self.bits(operand, if operand.dwords == 2 { Type::U64 } else { Type::U32 }, Part::Whole)
    }

    /// The 32 or 64 bits of an operand, of which only `part` matters. `ty` decides what a constant stands for.
    pub(super) fn bits(&mut self, operand: Operand, ty: Type, part: Part) -> Step<V<'a>> {
        let width = if operand.dwords == 2 { Ty::I64 } else { Ty::I32 };
        let constant = match operand.place {
            Place::Int(value) => value as u64,
            Place::Float(index) => inline_float(ty, INLINE_FLOATS[usize::from(index)]),
            Place::Literal(bits) if ty == Type::F64 => u64::from(bits) << 32,
            Place::Literal(bits) if ty == Type::I64 => bits as i32 as u64,
            Place::Imm(bits) if ty.is_signed() => bits as i16 as u64,
            Place::Literal(bits) | Place::Imm(bits) => bits.into(),
            Place::WideLiteral(bits) if width == Ty::I64 => bits,
            Place::WideLiteral(_) => return Err(Fault::unsupported("a literal of 64 bits for a narrower operand")),
            Place::Special(code) => return Ok(self.special(code, width)?.to(width)),
            place => match Register::at(place) {
                Some(first) if width == Ty::I32 => return Ok(self.read_part(first, part)),
                Some(_) => return Ok(self.word(operand, 0).join(self.word(operand, 1))),
                None => 0,
            },
        };
        Ok(self.ir.constant(width, constant))
    }

    fn special(&mut self, code: u8, width: Ty) -> Step<V<'a>> {
        let last = MAP.aperture_bytes - 1;
        let address = match code {
            scalar::VCCZ => return Ok(self.mask_bits(scalar::VCC).eq(0)),
            scalar::EXECZ => return Ok(self.mask_bits(scalar::EXEC).eq(0)),
            scalar::SCC => return Ok(self.scc()),
            scalar::FLAT_SCRATCH_BASE_LO => FLAT_SCRATCH_BASE,
            scalar::FLAT_SCRATCH_BASE_HI => FLAT_SCRATCH_BASE >> 32,
            scalar::SHARED_BASE => MAP.shared_aperture,
            scalar::SHARED_LIMIT => MAP.shared_aperture + last,
            scalar::PRIVATE_BASE => MAP.private_aperture,
            scalar::PRIVATE_LIMIT => MAP.private_aperture + last,
            _ => return Err(Fault::unsupported(format!("the graphics operand {code}"))),
        };
        Ok(self.ir.constant(width, address))
    }

    pub(super) fn scc(&self) -> V<'a> {
        self.ir.read(SCC)
    }

    pub(super) fn set_scc(&mut self, value: V<'a>) {
        self.ir.write(SCC, value);
    }

    /// The bits of the lane mask that starts at a scalar register.
    pub(super) fn mask_bits(&mut self, first: u8) -> V<'a> {
        let low = self.scalar(first);
        if self.target.wave64 { low.join(self.scalar(first + 1)) } else { low }
    }

    pub(super) fn exec(&mut self) -> V<'a> {
        let bits = self.mask_bits(scalar::EXEC);
        self.mask(bits)
    }

    /// The mask that has these uniform bits.
    pub(super) fn mask(&self, bits: V<'a>) -> V<'a> {
        self.known.masks.get(&bits.value).copied().unwrap_or_else(|| bits.to_mask())
    }

    pub(super) fn write_mask(&mut self, place: Place, mask: V<'a>) -> Step {
        let bits = mask.to_bits().to(if self.target.wave64 { Ty::I64 } else { Ty::I32 });
        self.known.masks.insert(bits.value, mask);
        self.write_words(place, &words(bits), mask)
    }

    /// The registers from `place` to the end of its file.
    fn file_from(&self, place: Place) -> Step<(Register, u32)> {
        let count = match place {
            Place::Scalar(first) if first < scalar::VCC => u16::from(scalar::VCC - first),
            Place::Vector(first) => self.target.set.vgprs().saturating_sub(first),
            _ => 0,
        };
        let first = Register::at(place).filter(|_| count != 0);
        Ok((
            first.ok_or_else(|| Fault::unsupported("relative addressing from other than an SGPR or a VGPR"))?,
            count.into(),
        ))
    }

    /// The register `index` after `place`. Past the end of the file it is the file's first.
    pub(super) fn read_indexed(&mut self, place: Place, index: V<'a>) -> Step<V<'a>> {
        let (first, count) = self.file_from(place)?;
        self.waits.touch_indexed(first, count as u16, index, "read");
        let value = self.ir.make(|b| b.read_indexed(first.reg(), count, index.value));
        let fallback = if first.is_scalar() { Register::scalar(0) } else { Register::vector(0) };
        Ok(index.below(u64::from(count)).select(value, self.ir.read(fallback.reg())))
    }

    /// Writes the register `index` after `place`, or nothing if that is past the end of the file.
    pub(super) fn write_indexed(&mut self, place: Place, index: V<'a>, value: V<'a>, mask: V<'a>) -> Step {
        let (first, count) = self.file_from(place)?;
        let is_inside = index.below(u64::from(count));
        let value = match first.is_scalar() {
            true if !value.is_uniform() => return Err(Fault::unsupported("a vector value for a scalar register")),
            true => is_inside.select(value, self.ir.make(|b| b.read_indexed(first.reg(), count, index.value))),
            false => value,
        };
        let mask = mask & is_inside;
        self.known.scratch_guard = None;
        self.known.vectors.clear();
        self.waits.touch_indexed(first, count as u16, index, "overwritten");
        self.written.extend((0..count as u16).map(|at| first.after(at)));
        self.ir.builder().write_indexed(first.reg(), count, index.value, value.value, mask.value);
        Ok(())
    }
}

/// A value as the words of registers, lowest first.
pub fn words(value: V) -> smallvec::SmallVec<[V; 2]> {
    match value.ty() {
        Ty::I64 => [value.half(false), value.half(true)].into(),
        _ => smallvec::smallvec![value.to(Ty::I32)],
    }
}

/// An integer operand of up to 32 bits gets the bits of the single-precision float.
fn inline_float(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F16 | Type::TwoF16 => from_f64(Ty::I16, value),
        Type::BF16 | Type::TwoBF16 => from_f64(Ty::I32, value) >> BF16.bits(),
        _ => from_f64(ty.ty().max(Ty::I32), value),
    }
}
