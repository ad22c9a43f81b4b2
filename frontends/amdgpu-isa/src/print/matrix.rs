//! The text of matrix instructions, which give the packed instructions' modifiers meanings of their own.

use std::fmt::{self, Formatter};

use crate::matrix::{Matrix, Number};
use crate::{Feature, Field, Inst};

impl Inst {
    pub(super) fn matrix_text(&self, f: &mut Formatter, matrix: Matrix) -> fmt::Result {
        let operands: Vec<_> = self.operands.iter().map(|operand| operand.text(self.target.set)).collect();
        let infix =
            self.operand(Field::Data).map_or("ma_", |it| ["ma_scale_", "ma_scale16_"][usize::from(it.dwords - 1)]);
        write!(f, "{} {}", self.mnemonic().replacen("ma_", infix, 1), operands.join(", "))?;
        if matrix.is_mfma { self.mfma_modifiers(f, matrix) } else { self.wmma_modifiers(f, matrix) }
    }

    fn mfma_modifiers(&self, f: &mut Formatter, matrix: Matrix) -> fmt::Result {
        if self.operand(Field::Data).is_some() {
            let select = self.get(Field::ScaleSelect);
            list(f, "op_sel", select & 1 | select >> 1 & 2)?;
            list(f, "op_sel_hi", select >> 1 & 1 | select >> 2 & 2)?;
        }
        for field in [Field::Cbsz, Field::Abid, Field::Blgp].into_iter().filter(|&field| self.is_set(field)) {
            match field {
                Field::Blgp if matrix.result == Number::F64 && self.target.has(Feature::FasterMatrices) => {
                    list(f, "neg", self.get(field))?
                }
                _ => write!(f, " {}:{}", field.name(), self.get(field))?,
            }
        }
        Ok(())
    }

    fn wmma_modifiers(&self, f: &mut Formatter, matrix: Matrix) -> fmt::Result {
        let mut name = |suffix: &str, names: &[&str], values: [u32; 2]| {
            let chosen = ["a", "b"].into_iter().zip(values).filter(|it| it.1 != 0);
            chosen.into_iter().try_for_each(|(side, value)| {
                write!(f, " matrix_{side}_{suffix}:MATRIX_{}_{}", suffix.to_uppercase(), names[value as usize])
            })
        };
        let halves = |field| [self.get(field) & 3, self.get(field) >> 2];
        if matrix.chooses_formats {
            name("fmt", &["FP8", "BF8", "FP6", "BF6", "FP4"], matrix.format_fields().map(|field| self.get(field)))?;
        }
        name("scale", &["ROW0", "ROW1"], halves(Field::ScaleSelect))?;
        name("scale_fmt", &["E8", "E5M3", "E4M3", "3"], halves(Field::ScaleFormats))?;
        // The hints that a factor is used again, in the top bit of each of these, are left out.
        let select = self.get(Field::OpSel) & if self.target.has(Feature::DeepWmma) { 3 } else { 7 };
        match select {
            1.. if matrix.is_sparse => write!(f, " index_key:{select}")?,
            1.. if !matrix.chooses_formats => list(f, "op_sel", select)?,
            _ => {}
        }
        let negations = [("neg_lo", Field::Neg), ("neg_hi", Field::NegHi)].into_iter();
        negations.filter(|it| self.is_set(it.1)).try_for_each(|(name, field)| list(f, name, self.get(field)))?;
        self.flag(f, Field::Clamp, "clamp")
    }
}

fn list(f: &mut Formatter, name: &str, bits: u32) -> fmt::Result {
    write!(f, " {name}:[{},{},{}]", bits & 1, bits >> 1 & 1, bits >> 2 & 1)
}
