//! Floats as bits: their classes, and IEEE 754's operations on known values.

use std::ops::{Add, Div, Mul};

use num_bigint::{BigInt, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};
use wavecheck_llvm_ir::FloatKind;

use super::float::{NANS, QUIET, ZEROS};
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

/// The host rounds singles and doubles to nearest as IEEE 754 says, and far faster. Only its NaNs are its own.
macro_rules! operations {
    ($($name:ident $method:ident $host:ident ($($operand:ident),*);)*) => {
        $(#[inline] pub fn $name(self, a: u64, $($operand: u64,)* round: Round) -> u64 {
            let single = |bits: u64| f32::from_bits(bits as u32);
            let by_host = match (self, round) {
                (Format::Single, NEAREST) => Some(single(a).$host($(single($operand)),*).to_bits().into()),
                (Format::Double, NEAREST) => Some(f64::from_bits(a).$host($(f64::from_bits($operand)),*).to_bits()),
                _ => None,
            };
            #[inline(never)]
            fn in_software(format: Format, a: u64, $($operand: u64,)* round: Round) -> u64 {
                in_format!(format, F => F::from_bits(a.into()).$method($(F::from_bits($operand.into()),)* round).value.to_bits() as u64)
            }
            by_host.filter(|&bits| !self.is_nan(bits)).unwrap_or_else(|| in_software(self, a, $($operand,)* round))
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

    /// The class of a value, as a bit of the mask of `llvm.is.fpclass`, and the last pattern of that class and sign.
    #[inline]
    pub(super) fn class(self, bits: u64) -> (u32, u64) {
        let (infinity, quiet, normal) = (self.infinity(), self.quiet_nan(), 1 << self.fraction_bits());
        let (positive, negative, last) = match self.magnitude(bits) {
            0 => (6, 5, 0),
            magnitude if magnitude < normal => (7, 4, normal - 1),
            magnitude if magnitude < infinity => (8, 3, infinity - 1),
            magnitude if magnitude == infinity => (9, 2, infinity),
            magnitude if magnitude < quiet => (0, 0, quiet - 1),
            _ => (1, 1, self.sign() - 1),
        };
        (1 << if bits & self.sign() == 0 { positive } else { negative }, last | bits & self.sign())
    }

    /// Cuts a range of patterns where their class or their sign changes.
    #[inline(always)]
    pub fn by_class(self, (low, high): (u64, u64)) -> impl Iterator<Item = (u32, (u64, u64))> {
        let (mut next, high) = (Some(low), high.min(ones(self.bits())));
        std::iter::from_fn(move || {
            let low = next.filter(|&low| low <= high)?;
            let (class, last) = self.class(low);
            next = last.checked_add(1);
            Some((class, (low, last.min(high))))
        })
    }

    /// Every value of the classes in a mask.
    pub fn of_classes(self, mask: u32) -> Spans {
        // Nearly every call is for the NaNs that an operation may give, or for its zeros.
        let magnitudes = match mask {
            QUIET => (self.quiet_nan(), self.sign() - 1),
            NANS => (self.infinity() + 1, self.sign() - 1),
            ZEROS => (0, 0),
            _ => return Spans::new(self.by_class((0, u64::MAX)).filter(|(class, _)| class & mask != 0).map(|it| it.1)),
        };
        Spans::new([0, self.sign()].map(|sign| (sign | magnitudes.0, sign | magnitudes.1)))
    }

    /// The mask of the classes that a set has members in.
    pub fn classes_in(self, spans: &Spans) -> u32 {
        spans.iter().flat_map(|span| self.by_class(span)).fold(0, |mask, (class, _)| mask | class)
    }

    /// A number that grows with the value, and is one less for -0 than for +0.
    pub fn rank(self, bits: u64) -> i64 {
        if bits & self.sign() == 0 { bits as i64 } else { !(self.magnitude(bits) as i64) }
    }

    pub fn least_normal(self) -> f64 {
        self.value(1 << self.fraction_bits())
    }

    pub fn of_rank(self, rank: i64) -> u64 {
        if rank >= 0 { rank as u64 } else { !rank as u64 | self.sign() }
    }

    /// Every value between two ranks.
    pub fn between(self, low: i64, high: i64) -> impl Iterator<Item = (u64, u64)> {
        let positive = (high >= 0).then_some((low.max(0) as u64, high as u64));
        let negative = (low < 0).then_some((!high.min(-1) as u64 | self.sign(), !low as u64 | self.sign()));
        positive.into_iter().chain(negative)
    }

    operations! {
        add add_r add(b);
        multiply mul_r mul(b);
        divide div_r div(b);
        fused mul_add_r mul_add(b, c);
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
        match self {
            _ if value.is_nan() => {}
            Format::Double => return value.to_bits(),
            Format::Single if round == NEAREST => return (value as f32).to_bits().into(),
            _ => {}
        }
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
        Spans::new(self.between(self.rank(low), self.rank(high))).into()
    }
}
