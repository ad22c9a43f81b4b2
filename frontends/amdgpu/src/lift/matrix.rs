//! Hands the registers of a matrix instruction to its routine.

use wavecheck_amdgpu_isa::{Feature, Field, Inst, Matrix, Number, Operand, Place};
use wavecheck_ir::{RemarkKind, Ty};

use super::memory::{Port, Words};
use super::operands::{operand, words};
use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::matrix::{self, MODIFIERS, Sum, Transposition};
use crate::registers::Register;
use crate::rows::Type;
use crate::waits::Part;

/// What tells one routine from another: the mnemonic, its modifiers, the registers of a scale, and whether it flushes.
pub type RoutineKey = (&'static str, [u32; MODIFIERS.len()], u8, bool);

impl<'a> Lifter<'a> {
    /// A matrix instruction reads and writes every lane, whatever EXEC says.
    pub(super) fn multiply_matrices(&mut self, inst: &Inst) -> Step {
        let matrix = Matrix::of(inst).ok_or_else(|| unsupported(inst, "with no product after it"))?;
        if matrix.is_sparse && self.target.has(Feature::DeepWmma) && inst.bit(Field::OpSel, 0) {
            return Err(unsupported(inst, "with index_key"));
        }
        let destination = operand(inst, Field::Dst)?;
        let part = match self.target.has(Feature::RepeatedFactors) && matrix.result.bits() == 16 {
            true if inst.bit(Field::OpSel, 2) => Part::High,
            true => Part::Low,
            false => Part::Whole,
        };
        let mut args = self.registers_of(inst, operand(inst, Field::Src0)?, Part::Whole)?;
        args.extend(self.registers_of(inst, operand(inst, Field::Src1)?, Part::Whole)?);
        let third = operand(inst, Field::Src2)?;
        if matrix.is_sparse {
            args.extend(self.registers_of(inst, destination, Part::Whole)?);
            args.extend(self.registers_of(inst, third, Part::Whole)?);
        } else if Register::at(third.place).is_some() {
            args.extend(self.registers_of(inst, third, part)?);
        } else {
            let element = self.constant_element(third, matrix.addend)?;
            args.extend(words(element).into_iter().cycle().take(third.dwords.into()));
        }
        let scales: Vec<Operand> = [Field::Data, Field::Data1].into_iter().filter_map(|it| inst.operand(it)).collect();
        for &scale in &scales {
            args.extend(self.scale(inst, scale, matrix)?);
        }

        if Sum::of(matrix, self.target) == Sum::Unknown {
            self.ir.builder().remark(RemarkKind::Approximated, inst.mnemonic());
        }
        let (eight_bit, flushes) = (self.eight_bit_formats(), self.context.flushes_sources(Ty::I32));
        let key = (
            inst.mnemonic(),
            MODIFIERS.map(|field| inst.get(field)),
            scales.first().map_or(0, |it| it.dwords),
            flushes,
        );
        let routine = self.routines.entry(key).or_insert_with(|| matrix::routine(inst, matrix, eight_bit, flushes));
        let args: Vec<_> = args.iter().map(|arg| arg.value).collect();
        // Where a sparse product's `C` is wider than its `D`, rocjitsu leaves the rest of the destination as it was.
        let count = matrix.result_dwords(self.target) as usize;
        let results = self.ir.builder().wave_routine(routine.clone(), &args, count);
        let first = Register::at(destination.place).ok_or_else(|| unsupported(inst, "with no destination"))?;
        (results.into_iter().zip(0..)).try_for_each(|(word, index)| {
            self.write_part(first.after(index), part, self.ir.wrap(word), self.ir.bool(true))
        })
    }

    pub(super) fn load_transposed(&mut self, inst: &Inst, port: Port<'a>, row: &Transposition) -> Step<Words<'a>> {
        let count = u32::from(operand(inst, Field::Dst)?.dwords);
        let port = if 4 * count < row.bytes { port.only(self.ir.lane().below(32)) } else { port };
        let loaded: Vec<_> = port.load(0, row.bytes).iter().map(|word| word.value).collect();
        let key = (row.mnemonic, Default::default(), 0, false);
        let routine = self.routines.entry(key).or_insert_with(|| row.routine(count, self.target.lanes())).clone();
        let results = self.ir.builder().wave_routine(routine, &loaded, count as usize);
        Ok(results.into_iter().map(|word| self.ir.wrap(word)).collect())
    }

    /// The words of a scale operand.
    fn scale(&mut self, inst: &Inst, scale: Operand, matrix: Matrix) -> Step<Words<'a>> {
        let bits = self.bits(scale, Type::U32, Part::Whole)?;
        let everywhere = |byte: V<'a>| Words::from_elem((byte.to(Ty::I32) & 0xff) * 0x0101_0101, scale.dwords.into());
        Ok(match scale.place {
            Place::Vector(_) => words(bits).into_iter().collect(),
            // MFMA takes the exponent of a constant, whichever byte is selected.
            Place::Float(_) if matrix.is_mfma => everywhere(bits >> 23),
            _ if matrix.is_mfma => words(bits).into_iter().collect(),
            // For WMMA, a constant zero stands for no scaling, and an SGPR has one scale in its low byte.
            Place::Int(0) if !inst.is_set(Field::ScaleFormats) => everywhere(self.ir.i32(127)),
            Place::Scalar(_) => everywhere(bits),
            _ => return Err(unsupported(inst, "with this constant as a scale")),
        })
    }

    fn registers_of(&mut self, inst: &Inst, operand: Operand, part: Part) -> Step<Vec<V<'a>>> {
        let first = Register::at(operand.place).filter(|first| !first.is_scalar());
        let first = first.ok_or_else(|| unsupported(inst, "with a matrix that is not in vector registers"))?;
        Ok((0..operand.dwords).map(|index| self.read_part(first.after(index.into()), part)).collect())
    }

    /// A constant `C` has that value in every element.
    fn constant_element(&mut self, constant: Operand, number: Number) -> Step<V<'a>> {
        let (ty, dwords) = match number {
            Number::F64 => (Type::F64, 2),
            Number::F16 => (Type::F16, 1),
            Number::Bf16 => (Type::BF16, 1),
            _ => (Type::U32, 1),
        };
        let bits = self.bits(Operand { dwords, ..constant }, ty, Part::Whole)?;
        Ok(if number.bits() == 16 { bits.with_field(16, 16, bits) } else { bits })
    }
}
