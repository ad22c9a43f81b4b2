//! Floats of sixteen bits and fewer.

use wavecheck_ir::Ty;

use super::float::from_f64;
use crate::expr::V;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minifloat {
    exponent_bits: u32,
    fraction_bits: u32,
    specials: Specials,
    is_signed: bool,
    /// Whether a finite value that is too large becomes the largest one.
    saturates: bool,
}

/// Which bit patterns are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    Ieee,
    /// There is no infinity, and only all ones is NaN.
    TopIsNan,
    /// There is no infinity, negative zero is NaN, and the bias is one more than usual.
    NegativeZeroIsNan,
    None,
}

const fn minifloat(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Minifloat {
    Minifloat { exponent_bits, fraction_bits, specials, is_signed: true, saturates: matches!(specials, Specials::None) }
}

pub const F16: Minifloat = minifloat(5, 10, Specials::Ieee);
pub const BF16: Minifloat = minifloat(8, 7, Specials::Ieee);
pub const FP6: Minifloat = minifloat(2, 3, Specials::None);
pub const BF6: Minifloat = minifloat(3, 2, Specials::None);
pub const FP4: Minifloat = minifloat(2, 1, Specials::None);
/// A scale, or with `clamp` a source of `v_cvt_f32_fp8`.
pub const E5M3: Minifloat = Minifloat { is_signed: false, ..minifloat(5, 3, Specials::TopIsNan) };

/// What a processor means by `fp8` and `bf8`.
#[derive(Clone, Copy)]
pub struct EightBit {
    pub fp8: Minifloat,
    pub bf8: Minifloat,
}

impl EightBit {
    /// The Open Compute Project's E4M3 and E5M2.
    pub const OCP: Self = Self { fp8: minifloat(4, 3, Specials::TopIsNan), bf8: minifloat(5, 2, Specials::Ieee) };
    pub const FNUZ: Self =
        Self { fp8: minifloat(4, 3, Specials::NegativeZeroIsNan), bf8: minifloat(5, 2, Specials::NegativeZeroIsNan) };

    pub fn saturating(self, saturates: bool) -> Self {
        Self { fp8: Minifloat { saturates, ..self.fp8 }, bf8: Minifloat { saturates, ..self.bf8 } }
    }
}

/// For a power at which an `f64` is normal.
pub fn power_of_two(power: i32) -> f64 {
    f64::from_bits(((power + 1023) as u64) << 52)
}

impl Minifloat {
    /// The float of 10 or 11 bits that packed colours use.
    pub fn unsigned(bits: u32) -> Self {
        Self { is_signed: false, ..minifloat(5, bits - 5, Specials::Ieee) }
    }

    pub fn bits(self) -> u32 {
        self.exponent_bits + self.fraction_bits + u32::from(self.is_signed)
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The exponent of the smallest normal number.
    pub fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - i32::from(self.specials == Specials::NegativeZeroIsNan)
    }

    fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.fraction_bits) - 1,
            Specials::TopIsNan => self.sign_bit() - 2,
            _ => self.sign_bit() - 1,
        }
    }

    /// The value of the low bits of `bits`.
    pub fn decode(self, bits: u64) -> f64 {
        let (is_negative, magnitude) = (self.is_signed && bits & self.sign_bit() != 0, bits & (self.sign_bit() - 1));
        let steps = (magnitude >> self.fraction_bits).saturating_sub(1);
        let value = match self.specials {
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            Specials::NegativeZeroIsNan if is_negative && magnitude == 0 => f64::NAN,
            _ if magnitude > self.largest() => f64::NAN,
            _ => {
                let unit = power_of_two(self.least_exponent() + steps as i32 - self.fraction_bits as i32);
                (magnitude - (steps << self.fraction_bits)) as f64 * unit
            }
        };
        if is_negative { -value } else { value }
    }

    /// Rounds to nearest even.
    pub fn encode(self, value: f64) -> u64 {
        self.encode_with(value, f64::round_ties_even)
    }

    /// Adds `random`, as a fraction of the last place, and truncates.
    pub fn encode_stochastically(self, value: f64, random: u32) -> u64 {
        self.encode_with(value, |places| (places + f64::from(random) * power_of_two(-32)).floor())
    }

    fn encode_with(self, value: f64, round: impl Fn(f64) -> f64) -> u64 {
        let nan = match self.specials {
            Specials::Ieee => self.largest() + 1 + (1 << (self.fraction_bits - 1)),
            Specials::None => self.largest(),
            _ => self.largest() + 1,
        };
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(self.least_exponent(), 512);
        let places = round(value.abs() * power_of_two(self.fraction_bits as i32 - exponent)) as u32;
        let mut magnitude = (((exponent - self.least_exponent()) as u64) << self.fraction_bits) + u64::from(places);
        if magnitude > self.largest() {
            let saturates = self.saturates && (value.is_finite() || self.specials == Specials::None);
            magnitude = self.largest() + u64::from(!saturates);
        }
        match value.is_sign_negative() {
            _ if value.is_nan() => nan,
            true if !self.is_signed || magnitude == 0 && self.specials == Specials::NegativeZeroIsNan => 0,
            true => magnitude | self.sign_bit(),
            false => magnitude,
        }
    }

    /// The low bits of `value`, as a single-precision float.
    pub fn widen(self, value: V) -> V {
        value.routine("minifloat_to_f32", &[], Ty::I32, move |[bits, ..]| from_f64(Ty::I32, self.decode(bits)))
    }

    /// A single-precision float in this format, rounded stochastically if there is a `random` word.
    pub fn narrow<'a>(self, value: V<'a>, random: Option<V<'a>>) -> V<'a> {
        let (ty, is_stochastic) = (if self.bits() > 8 { Ty::I16 } else { Ty::I8 }, random.is_some());
        value.routine("f32_to_minifloat", random.as_slice(), ty, move |[bits, random, ..]| {
            let value = f32::from_bits(bits as u32).into();
            if is_stochastic { self.encode_stochastically(value, random as u32) } else { self.encode(value) }
        })
    }
}
