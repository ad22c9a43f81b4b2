//! The conversions between small floats and usual ones, with a shared power of two.

use wavecheck_amdgpu_isa::{Field, Inst, Operand};
use wavecheck_ir::{Op, RemarkKind, Ty};

use super::operands::operand;
use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::meanings::bits::next_random;
use crate::meanings::float::{from_f64, to_f64};
use crate::meanings::minifloat::{BF16, F16, Minifloat, power_of_two};
use crate::registers::Register;
use crate::rows::{Element, Scaled, Type};
use crate::waits::Part;

/// A small format, or `None` for single precision.
type Format = Option<Minifloat>;

fn width(format: Format) -> u64 {
    format.map_or(32, Minifloat::bits).into()
}

impl<'a> Lifter<'a> {
    pub(super) fn convert_scaled(&mut self, inst: &Inst, row: &Scaled) -> Step {
        let formats = self.eight_bit_formats();
        let [from, to] = [row.from, row.to].map(|element| match element {
            Element::Single => None,
            Element::Fp8 => Some(formats.fp8),
            Element::Bf8 => Some(formats.bf8),
            Element::Other(format) => Some(format),
        });
        let lanes = self.exec();
        let mut sources: Vec<_> = inst.sources().collect();
        let mut last = |lifter: &mut Self, ty| match sources.pop() {
            Some(source) => lifter.bits(source, ty, Part::Whole),
            None => Err(unsupported(inst, "with too few sources")),
        };
        let mut scale = last(self, Type::F32)?;
        if row.has_byte_scale {
            scale = self.byte_scale(inst, scale, width(from), lanes) << 23;
        }
        let mut random = row.is_stochastic.then(|| last(self, Type::U32)).transpose()?;
        if row.is_stochastic {
            self.ir.builder().remark(RemarkKind::Approximated, inst.mnemonic());
        }
        // The elements of two sources take turns.
        let per_source = u64::from(row.count) / sources.len() as u64;
        let mut results = Vec::new();
        for index in 0..per_source {
            for (position, &source) in sources.iter().enumerate() {
                let element = self.small_element(inst, (position, source), from, index, per_source)?;
                results.push(convert(element, scale, random, from, to));
                random = random.map(next_random);
            }
        }
        self.write_elements(inst, &results, width(to), lanes)
    }

    /// MLIR's AMDGPU dialect has both halves of the wave take their scale from one half, and AMD's rocjitsu has each lane
    /// take its own. They number the bytes differently too. So this runs only where it makes no difference.
    fn byte_scale(&self, inst: &Inst, scales: V<'a>, width: u64, lanes: V<'a>) -> V<'a> {
        let (lane, own) = (self.ir.lane(), scales & 0xff);
        let differs = match inst.get(Field::OpSel) {
            0 if width == 8 => own.ne(own.shuffle(lane & 15)),
            0 => own.ne(scales.shuffle(lane & 15) >> (lane >> 4 << 3) & 0xff),
            _ => scales.ne(own * 0x0101_0101) | scales.ne(scales.shuffle(lane ^ 16)),
        };
        self.ir.report(unsupported(inst, "with scales on whose choice AMD's descriptions disagree"), differs & lanes);
        own
    }

    /// Element `index` of the `count` in a source. Where they do not fill a word, `op_sel` says where they are.
    fn small_element(
        &mut self,
        inst: &Inst,
        (position, source): (usize, Operand),
        format: Format,
        index: u64,
        count: u64,
    ) -> Step<V<'a>> {
        let (width, select) = (width(format), u64::from(inst.get(Field::OpSel)));
        let at = index * width
            + match count * width {
                8 => (select & 3) * 8,
                16 => (select & 1) * 16,
                _ => 0,
            };
        let ty = [(Some(F16), Type::F16), (Some(BF16), Type::BF16)]
            .into_iter()
            .find(|it| it.0 == format)
            .map_or(Type::F32, |it| it.1);
        let mut element = match Register::at(source.place) {
            None if source.dwords > 1 => return Err(unsupported(inst, "with a constant for several registers")),
            None => self.bits(source, ty, Part::Whole)?,
            Some(_) => self.word(source, (at / 32) as u8),
        } >> (at % 32);
        if at % 32 + width > 32 {
            element = element | (self.word(source, (at / 32 + 1) as u8) << (32 - at % 32));
        }
        let sign: u64 = 1 << (width - 1);
        element = if inst.bit(Field::Abs, position) { element & !sign } else { element };
        Ok(if inst.bit(Field::Neg, position) { element ^ sign } else { element })
    }

    /// Packs `elements` into the destination. Where they do not fill a word, `op_sel` says where they go.
    fn write_elements(&mut self, inst: &Inst, elements: &[V<'a>], width: u64, lanes: V<'a>) -> Step {
        let (destination, total) = (operand(inst, Field::Dst)?, elements.len() as u64 * width);
        let mut words = vec![self.ir.i32(0); total.div_ceil(32) as usize];
        for (&element, at) in elements.iter().zip((0..).step_by(width as usize)) {
            let word = at as usize / 32;
            words[word] = words[word] | (element << (at % 32));
            if at % 32 + width > 32 {
                words[word + 1] = element >> (32 - at % 32);
            }
        }
        if total < 32 {
            let select = u64::from(inst.get(Field::OpSel));
            let at = if total == 8 { (select >> 2) * 8 } else { (select >> 3) * 16 };
            words[0] = self.word(destination, 0).with_field(at, total, words[0]);
        }
        self.write_words(destination.place, &words, lanes)
    }
}

/// Multiplies by the scale's power of two when widening, and divides by it when narrowing.
fn convert<'a>(element: V<'a>, scale: V<'a>, random: Option<V<'a>>, from: Format, to: Format) -> V<'a> {
    let exponent = scale.binary(Op::LShr, 23) & 0xff;
    element.routine("convert_scaled", &[exponent, random.unwrap_or(exponent)], Ty::I32, {
        let is_stochastic = random.is_some();
        move |[bits, exponent, random, _]| {
            let power = (exponent as u8 as i32 - 127) * if width(from) < width(to) { 1 } else { -1 };
            let factor = if exponent == 0xff { f64::NAN } else { power_of_two(power) };
            let value = from.map_or(to_f64(Ty::I32, bits), |format| format.decode(bits)) * factor;
            match to {
                Some(format) if is_stochastic => format.encode_stochastically(value, random as u32),
                Some(format) => format.encode(value),
                None => from_f64(Ty::I32, value),
            }
        }
    })
}
