//! Drawing scalars that are likely to matter.

use wavecheck_ir::callee::Element;
use wavecheck_llvm_ir::FloatKind;
use wavecheck_plan::{Type, split_mix};

use crate::survey::Survey;

/// What most of the values of one launch are like. A bug often needs several of a kind together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temper {
    /// Small and not zero, so that it serves as an index, a count or a divisor.
    Calm,
    Mixed,
    /// The few values at the ends of a type.
    Extreme,
    /// As `Mixed`, but never zero, so that many lanes can divide.
    NonZero,
    Random,
    /// Zero, one and two, so that values are often equal.
    Tiny,
    /// The function's own constants, and their neighbours.
    Constants,
}

/// The order in which launches take them.
pub const TEMPERS: [Temper; 12] = {
    use Temper::*;
    [Calm, Mixed, Extreme, NonZero, Constants, Extreme, Random, Mixed, Tiny, Extreme, NonZero, Mixed]
};

pub struct Dice {
    seed: u64,
    count: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed, count: 0 }
    }

    pub fn word(&mut self) -> u64 {
        self.count += 1;
        split_mix(self.seed, self.count)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound.max(1) as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, things: &[T]) -> T {
        things[self.below(things.len())]
    }

    /// One scalar, as little-endian bytes with zeros above its own bits.
    pub fn bytes(&mut self, element: Element, temper: Temper, survey: &Survey) -> Vec<u8> {
        let bits = element.bits();
        let mut bytes = self.scalar(element, temper, survey).to_le_bytes().to_vec();
        // Beyond 64 bits, each further word is one of its own, or else the sign of the first.
        let is_extended = bits > 64 && (matches!(temper, Temper::Calm | Temper::Tiny) || self.below(3) == 0);
        for _ in 1..bits.div_ceil(64) {
            let word = if is_extended { (bytes[7] as i8 >> 7) as u64 } else { self.integer(64, temper, survey) };
            bytes.extend(word.to_le_bytes());
        }
        bytes.truncate(bits.div_ceil(8) as usize);
        bytes.last_mut().into_iter().for_each(|last| *last &= u8::MAX >> (bits.wrapping_neg() % 8));
        bytes
    }

    /// The low 64 bits of one.
    pub fn scalar(&mut self, element: Element, temper: Temper, survey: &Survey) -> u64 {
        match element {
            Element::Integer { bits } | Element::Pointer { bits, .. } => self.integer(bits.min(64), temper, survey),
            Element::Half => self.float(Type::F16, FloatKind::Half, temper, survey),
            Element::BFloat => self.float(Type::Bf16, FloatKind::BFloat, temper, survey),
            Element::Float => self.float(Type::F32, FloatKind::Float, temper, survey),
            Element::Double => self.float(Type::F64, FloatKind::Double, temper, survey),
        }
    }

    /// A launch's temper holds for most of its values.
    fn mood(&mut self, temper: Temper) -> Temper {
        match temper {
            Temper::Constants if self.below(4) != 0 => temper,
            Temper::Mixed | Temper::NonZero | Temper::Constants => self.pick(&[
                Temper::Calm,
                Temper::Extreme,
                Temper::Mixed,
                Temper::Mixed,
                Temper::Random,
                Temper::Random,
                Temper::Constants,
            ]),
            _ => temper,
        }
    }

    fn integer(&mut self, bits: u32, temper: Temper, survey: &Survey) -> u64 {
        let (sign, ones) = (1 << (bits - 1), u64::MAX >> (64 - bits));
        let near = self.pick(&[0, 0, 1, -1]);
        let value = match self.mood(temper) {
            _ if bits == 1 => self.word(),
            Temper::Calm => 1 + self.word() % 15,
            Temper::Tiny => self.word() % 3,
            Temper::Extreme => self.pick(&[0, 1, ones, sign, sign - 1, ones, sign]),
            Temper::Constants if !survey.integers.is_empty() => {
                (survey.integers.iter().nth(self.below(survey.integers.len())).map_or(0, |&constant| constant as u64))
                    .wrapping_add_signed(near)
            }
            Temper::Random if self.below(3) != 0 => self.word(),
            Temper::Random => (self.word() as i64 >> self.below(64)) as u64,
            // Around a power of two, most often one at which narrower arithmetic gives out.
            _ => {
                let bit = if self.below(2) == 0 {
                    self.pick(&[3, 4, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32])
                } else {
                    self.below(64) as u32
                } % bits;
                (1u64 << bit).wrapping_mul(self.pick(&[1, 1, u64::MAX])).wrapping_add_signed(near)
            }
        } & ones;
        if value == 0 && temper == Temper::NonZero && bits > 1 { 3 } else { value }
    }

    fn float(&mut self, ty: Type, kind: FloatKind, temper: Temper, survey: &Survey) -> u64 {
        let (sign, infinity) = (1 << (kind.bits() - 1), ty.round(f64::INFINITY));
        let (normal, near) = (1 << infinity.trailing_zeros(), self.pick(&[0, 0, 1, -1]));
        let constants = || survey.floats.iter().filter(move |(of, _)| *of == kind).map(|(_, bits)| *bits);
        let magnitude = match self.mood(temper) {
            Temper::Calm => {
                ty.round((self.word() % 4096 + 1) as f64 / self.pick(&[4096.0, 1024.0, 1024.0, 256.0, 3.0]))
            }
            Temper::Tiny => ty.round(self.pick(&[0.0, 0.5, 1.0, 1.5, 2.0])),
            Temper::Extreme => self.pick(&[0, 0, infinity, infinity | normal >> 1, ty.round(1.0), 1, infinity - 1]),
            Temper::Constants if constants().next().is_some() => {
                let constant = constants().nth(self.below(constants().count())).unwrap_or(0);
                return (constant.wrapping_add_signed(near) ^ self.pick(&[0, 0, 0, sign])) & (sign | (sign - 1));
            }
            Temper::Random if self.below(2) == 0 => self.word(),
            Temper::Random => ty.round((self.word() >> 11) as f64 * 2f64.powi(self.below(24) as i32 - 64)),
            _ => {
                let power = ty.round(2f64.powi(self.pick(&[-1, 0, 0, 1, 7, 8, 15, 16, 23, 24, 31, 32, 52, 63, 64])));
                let (tie, subnormal) = (ty.round(self.below(5) as f64 + 0.5), self.word() % normal);
                self.pick(&[power, power, tie, tie, normal, subnormal, infinity | 2]).wrapping_add_signed(near)
            }
        };
        magnitude & (sign - 1) | if self.below(if temper == Temper::Calm { 4 } else { 2 }) == 0 { sign } else { 0 }
    }
}
