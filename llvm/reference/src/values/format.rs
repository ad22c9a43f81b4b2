//! Floats as bits: their classes, and IEEE 754's operations on known values.

use num_bigint::{BigInt, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use wavecheck_llvm_ir::FloatKind;

use super::loose::Spans;
use super::scalar::{Scalar, ones};

pub const NEAREST: Round = Round::NearestTiesToEven;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

/// Evaluates an expression in which `$F` is the format's type in `rustc_apfloat`.
macro_rules! in_format {
    ($format:expr, $F:ident => $expression:expr) => {
        match $format {
            Format::Half => {
                type $F = Half;
                $expression
            }
            Format::BFloat => {
                type $F = BFloat;
                $expression
            }
            Format::Single => {
                type $F = Single;
                $expression
            }
            Format::Double => {
                type $F = Double;
                $expression
            }
        }
    };
}

macro_rules! operations {
    ($($name:ident $method:ident ($($operand:ident),*);)*) => {
        $(pub fn $name(self, a: u64, $($operand: u64,)* round: Round) -> u64 {
            in_format!(self, F => F::from_bits(a.into()).$method($(F::from_bits($operand.into()),)* round).value.to_bits() as u64)
        })*
    };
}

impl Format {
    pub fn of(kind: FloatKind) -> Option<Format> {
        match kind {
            FloatKind::Half => Some(Format::Half),
            FloatKind::BFloat => Some(Format::BFloat),
            FloatKind::Float => Some(Format::Single),
            FloatKind::Double => Some(Format::Double),
            FloatKind::Quad | FloatKind::X87 | FloatKind::DoubleDouble => None,
        }
    }

    pub fn bits(self) -> u32 {
        [16, 16, 32, 64][self as usize]
    }

    pub fn fraction_bits(self) -> u32 {
        [10, 7, 23, 52][self as usize]
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn infinity(self) -> u64 {
        ones(self.bits() - 1) & !ones(self.fraction_bits())
    }

    pub fn quiet_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    pub fn magnitude(self, bits: u64) -> u64 {
        bits & !self.sign()
    }

    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    pub fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && self.magnitude(bits) < self.quiet_nan()
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        (1..1 << self.fraction_bits()).contains(&self.magnitude(bits))
    }

    /// The range of each class, in the order of the bits of `llvm.is.fpclass`. Both kinds of NaN come again at the end,
    /// with the other sign.
    pub fn classes(self) -> [(u32, (u64, u64)); 12] {
        let (sign, infinity, quiet, normal) =
            (self.sign(), self.infinity(), self.quiet_nan(), 1 << self.fraction_bits());
        let positive = [
            (0, 0),
            (1, normal - 1),
            (normal, infinity - 1),
            (infinity, infinity),
            (infinity + 1, quiet - 1),
            (quiet, sign - 1),
        ];
        std::array::from_fn(|nth| {
            let (low, high) = positive[nth % 6];
            let bit = [6, 7, 8, 9, 0, 1, 5, 4, 3, 2, 0, 1][nth];
            (1 << bit, if nth < 6 { (low, high) } else { (low | sign, high | sign) })
        })
    }

    /// Every value of the classes in a mask.
    pub fn of_classes(self, mask: u32) -> Spans {
        Spans::new(self.classes().into_iter().filter(|(class, _)| class & mask != 0).map(|(_, range)| range))
    }

    /// The mask of the classes that a set has members in.
    pub fn classes_in(self, spans: &Spans) -> u32 {
        self.classes().into_iter().filter(|(_, range)| spans.meets(*range)).fold(0, |mask, (class, _)| mask | class)
    }

    /// A number that grows with the value, and is one less for -0 than for +0.
    pub fn rank(self, bits: u64) -> i64 {
        if bits & self.sign() == 0 { bits as i64 } else { !(self.magnitude(bits) as i64) }
    }

    /// Every value between two ranks.
    pub fn between(self, low: i64, high: i64) -> Spans {
        let positive = (high >= 0).then_some((low.max(0) as u64, high as u64));
        let negative = (low < 0).then_some((!high.min(-1) as u64 | self.sign(), !low as u64 | self.sign()));
        Spans::new(positive.into_iter().chain(negative))
    }

    operations! {
        add add_r(b);
        multiply mul_r(b);
        divide div_r(b);
        fused mul_add_r(b, c);
    }

    pub fn to_integral(self, a: u64, round: Round) -> u64 {
        in_format!(self, F => F::from_bits(a.into()).round_to_integral(round).value.to_bits() as u64)
    }

    /// C's `fmod`.
    pub fn modulo(self, a: u64, b: u64) -> u64 {
        self.round(self.value(a) % self.value(b), NEAREST)
    }

    pub fn scale(self, a: u64, by: i64, round: Round) -> u64 {
        let by = by.clamp(-5000, 5000) as i32;
        in_format!(self, F => F::from_bits(a.into()).scalbn_r(by, round).to_bits() as u64)
    }

    /// The fraction, from a half up to one, and the exponent. Zero, an infinity and a NaN are their own fractions.
    pub fn split(self, a: u64) -> (u64, i32) {
        if self.magnitude(a) == 0 || self.magnitude(a) >= self.infinity() {
            return (a, 0);
        }
        let exponent = in_format!(self, F => F::from_bits(a.into()).ilogb()) + 1;
        (self.scale(a, (-exponent).into(), NEAREST), exponent)
    }

    /// A double holds every value of the other formats.
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Format::Double => f64::from_bits(bits),
            Format::Single => f32::from_bits(bits as u32).into(),
            _ => {
                let double: Double = in_format!(self, F => F::from_bits(bits.into()).convert(&mut false).value);
                f64::from_bits(double.to_bits() as u64)
            }
        }
    }

    pub fn round(self, value: f64, round: Round) -> u64 {
        let double = Double::from_bits(value.to_bits().into());
        in_format!(self, F => FloatConvert::<F>::convert_r(double, round, &mut false).value.to_bits() as u64)
    }

    pub fn nearest(self, value: f64) -> u64 {
        self.round(value, NEAREST)
    }

    pub fn of_integer(self, number: &BigInt, round: Round) -> u64 {
        // Bits below the top hundred only break ties, and one bit can stand for them all.
        let dropped = number.bits().saturating_sub(100);
        let is_inexact = number.trailing_zeros().is_some_and(|zeros| zeros < dropped);
        let top = i128::try_from(number.magnitude() >> dropped).unwrap_or(0) | i128::from(is_inexact);
        let top = if number.sign() == Sign::Minus { -top } else { top };
        self.scale(in_format!(self, F => F::from_i128_r(top, round).value.to_bits() as u64), dropped as i64, round)
    }

    /// The whole part of a finite value.
    pub fn to_integer(self, bits: u64) -> Option<BigInt> {
        let value = Some(self.value(bits)).filter(|value| value.is_finite())?;
        let (fraction, exponent) = Format::Double.split(value.to_bits());
        let dropped = (exponent - 62).max(0);
        Some(
            BigInt::from(f64::from_bits(Format::Double.scale(fraction, (exponent - dropped).into(), NEAREST)) as i64)
                << dropped,
        )
    }

    /// The values that lie within `ulps` of a true result, or within `margin` of it.
    pub fn near(self, result: f64, ulps: f64, margin: f64) -> Scalar {
        if !result.is_finite() {
            return Scalar::Known(self.nearest(result));
        }
        let below = self.magnitude(self.round(result, Round::TowardZero)).min(self.infinity() - 2);
        let ulp = self.value(below + 1) - self.value(below);
        // The true result is itself a double, from a library that may be a few of its own ulps off.
        let error = (ulp * if self == Format::Double { ulps + 2.0 } else { ulps }).max(margin);
        let (low, high) =
            (self.round(result - error, Round::TowardNegative), self.round(result + error, Round::TowardPositive));
        self.between(self.rank(low), self.rank(high)).into()
    }
}
