//! What a sum of products may be, when neither its order nor its precision is promised.

use crate::values::format::Format;
use crate::values::scalar::{Scalar, ones, signed};

/// What the bits of a factor stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Ieee(Format),
    /// Single precision, cut to ten bits of fraction.
    Short,
    /// The bits of the exponent and of the fraction, the bias, and the magnitude from which on it is not finite.
    Small {
        exponent: u32,
        fraction: u32,
        bias: i32,
        special: u64,
    },
    Int {
        bits: u32,
        is_signed: bool,
    },
}

/// A value is within `radius` of `middle`.
#[derive(Clone, Copy)]
pub struct Ball {
    pub middle: f64,
    pub radius: f64,
    /// The size by which a unit aligns it. To gfx942 a subnormal or a zero is as large as its exponent field says.
    pub weight: f64,
}

impl Kind {
    pub fn bits(self) -> u32 {
        match self {
            Kind::Ieee(format) => format.bits(),
            Kind::Short => 32,
            Kind::Small { exponent, fraction, .. } => 1 + exponent + fraction,
            Kind::Int { bits, .. } => bits,
        }
    }

    /// `None` unless every value that it may have is a finite number. Some units flush a subnormal, and some do not.
    pub fn read(self, value: &Scalar) -> Option<Ball> {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for (first, last) in value.spans()?.iter() {
            // Within one sign, magnitudes grow with the bits.
            if (first ^ last) >> (self.bits() - 1) != 0 {
                return None;
            }
            for (value, is_subnormal) in [self.value(first)?, self.value(last)?] {
                let flushed = if is_subnormal { 0.0 } else { value };
                (low, high) = (low.min(value).min(flushed), high.max(value).max(flushed));
            }
        }
        let least = match self {
            Kind::Int { .. } | Kind::Ieee(Format::Double) => 0.0,
            _ if low == 0.0 && high == 0.0 => f32::MIN_POSITIVE.into(),
            Kind::Small { bias, .. } => libm::scalbn(1.0, 1 - bias),
            Kind::Ieee(format) => format.least_normal(),
            Kind::Short => f32::MIN_POSITIVE.into(),
        };
        Some(Ball {
            weight: high.max(-low).max(least),
            middle: low / 2.0 + high / 2.0,
            radius: if low == high { 0.0 } else { (high - low) * 0.500_000_1 + f64::MIN_POSITIVE },
        })
    }

    /// A finite value, and whether a unit may flush it.
    pub fn value(self, bits: u64) -> Option<(f64, bool)> {
        match self {
            Kind::Ieee(format) => Some((format.value(bits), format.is_subnormal(bits))).filter(|it| it.0.is_finite()),
            Kind::Short => {
                Kind::Ieee(Format::Single).value(bits).and(Kind::Ieee(Format::Single).value(bits & !ones(13)))
            }
            Kind::Int { bits: width, is_signed } => {
                Some((if is_signed { signed(bits, width) as f64 } else { bits as f64 }, false))
            }
            Kind::Small { exponent, fraction, bias, special } => {
                let (is_negative, magnitude) = (bits >> (exponent + fraction) != 0, bits & ones(exponent + fraction));
                let (power, low) = ((magnitude >> fraction) as i32, magnitude & ones(fraction));
                let significand = if power == 0 { low } else { low | 1 << fraction };
                let size = libm::scalbn(significand as f64, power.max(1) - bias - fraction as i32);
                // With the larger bias, what would be a negative zero is the NaN.
                let is_nan = magnitude >= special || is_negative && magnitude == 0 && bias == 1 << (exponent - 1);
                (!is_nan).then_some((if is_negative { -size } else { size }, false))
            }
        }
    }
}

impl Ball {
    pub fn exactly(middle: f64) -> Ball {
        Ball { middle, radius: 0.0, weight: middle.abs() }
    }

    pub fn times(self, other: Ball) -> Ball {
        let radius = self.radius * (other.middle.abs() + other.radius) + self.middle.abs() * other.radius;
        Ball { middle: self.middle * other.middle, radius, weight: self.weight * other.weight }
    }

    /// The weight of its lowest bit that is set.
    fn grain(self) -> f64 {
        let (fraction, exponent) = libm::frexp(self.middle);
        let whole = libm::scalbn(fraction, 53) as i64;
        if whole == 0 { f64::INFINITY } else { libm::scalbn(1.0, exponent - 53 + whole.trailing_zeros() as i32) }
    }
}

/// Integers wrap, or saturate at the end.
pub fn of_integers(terms: &[[Ball; 2]], saturates: bool) -> Scalar {
    if terms.as_flattened().iter().any(|it| it.radius != 0.0) {
        return Scalar::any(32);
    }
    let sum: i64 = terms.iter().map(|[a, b]| (a.middle * b.middle) as i64).sum();
    Scalar::Known(if saturates { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum } as u64 & ones(32))
}

/// Any way of summing is exact if every partial sum fits the format. Otherwise each term may lose what lies below the
/// last place of the largest sum, and so may each step.
pub fn of_floats(terms: &[[Ball; 2]], format: Format) -> Scalar {
    let products = || terms.iter().map(|[a, b]| a.times(*b));
    let (sum, radius): (f64, f64) = (products().map(|it| it.middle).sum(), products().map(|it| it.radius).sum());
    let reach = products().map(|it| it.weight).sum::<f64>() + radius;
    let grain = terms.iter().map(|[a, b]| a.grain() * b.grain()).fold(f64::INFINITY, f64::min);
    let (last_place, least) = (libm::scalbn(1.0, -(format.fraction_bits() as i32)), format.least_normal());
    if reach.is_nan() || reach >= format.value(format.infinity() - 1) / 2.0 {
        Scalar::any(format.bits())
    } else if radius == 0.0 && grain >= least && reach * last_place < grain {
        if sum == 0.0 { Scalar::Known(0).or(&Scalar::Known(format.sign())) } else { Scalar::Known(format.nearest(sum)) }
    } else {
        format.near(sum, 0.0, radius + 2.0 * terms.len() as f64 * (reach * last_place + least))
    }
}
