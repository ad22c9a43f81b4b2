//! Element types: their bits, how they print, and when two values count as equal.

use std::fmt;

use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use crate::Literal;

/// The type of a buffer's elements or of a scalar. A value of it is carried as zero-extended bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    F32,
    F64,
}

use Type::*;

impl Type {
    pub const ALL: [Type; 12] = [I8, U8, I16, U16, I32, U32, I64, U64, F16, Bf16, F32, F64];

    pub fn name(self) -> &'static str {
        ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Type> {
        Type::ALL.into_iter().find(|ty| ty.name() == name)
    }

    /// The unsigned integer of `size` bytes.
    pub fn unsigned(size: usize) -> Option<Type> {
        [U8, U16, U32, U64].into_iter().find(|ty| ty.size() == size)
    }

    /// The signed integer of `size` bytes.
    pub fn signed(size: usize) -> Option<Type> {
        [I8, I16, I32, I64].into_iter().find(|ty| ty.size() == size)
    }

    /// The IEEE float of `size` bytes.
    pub fn float(size: usize) -> Option<Type> {
        [F16, F32, F64].into_iter().find(|ty| ty.size() == size)
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        match self {
            I8 | U8 => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | Bf16 | F32 | F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// All of its bits set.
    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }

    pub(crate) fn sign_bit(self) -> u64 {
        1 << (8 * self.size() - 1)
    }

    /// Element `index` of little-endian `bytes`.
    pub fn load(self, bytes: &[u8], index: usize) -> u64 {
        let mut word = [0; 8];
        word[..self.size()].copy_from_slice(&bytes[index * self.size()..][..self.size()]);
        u64::from_le_bytes(word)
    }

    /// The value of an integer.
    pub fn integer(self, bits: u64) -> i128 {
        let negative = self.is_signed() && bits & self.sign_bit() != 0;
        i128::from(bits) - if negative { 1 << (8 * self.size()) } else { 0 }
    }

    /// The value as an f64, which is exact for every float type.
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            F16 => half::f16::from_bits(bits as u16).to_f64(),
            Bf16 => half::bf16::from_bits(bits as u16).to_f64(),
            F32 => f32::from_bits(bits as u32).into(),
            F64 => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    /// The float nearest to `value`, or the integer with its low bits.
    pub fn round(self, value: f64) -> u64 {
        fn narrow<T: Float>(value: f64) -> u64
        where
            Double: FloatConvert<T>,
        {
            Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits() as u64
        }
        match self {
            F16 => narrow::<Half>(value),
            Bf16 => narrow::<BFloat>(value),
            F32 => (value as f32).to_bits().into(),
            F64 => value.to_bits(),
            _ => value as i128 as u64 & self.mask(),
        }
    }

    /// The shortest literal that reads back as these bits. Every NaN is `nan`.
    pub fn show(self, bits: u64) -> String {
        let value = self.to_f64(bits);
        match self {
            _ if value.is_nan() => "nan".into(),
            F64 => format!("{value:?}"),
            F32 => format!("{:?}", value as f32),
            F16 | Bf16 => {
                let reads_back = |text: &String| Literal::Float(text.clone()).encode(self) == Ok(bits);
                let shortest = (0..5).map(|digits| format!("{value:.digits$e}")).find(reads_back);
                format!("{:?}", shortest.and_then(|text| text.parse().ok()).unwrap_or(value))
            }
            _ => self.integer(bits).to_string(),
        }
    }

    /// The bits in hexadecimal, at the type's full width.
    pub fn show_bits(self, bits: u64) -> String {
        format!("0x{bits:0width$x}", width = 2 * self.size())
    }

    /// Whether two values count as equal. Any NaN equals any NaN, and an infinity equals only itself.
    pub fn equal(self, a: u64, b: u64, tolerance: Option<Tolerance>) -> bool {
        if a == b {
            return true;
        }
        let (x, y) = (self.to_f64(a), self.to_f64(b));
        if !x.is_finite() || !y.is_finite() {
            return x.is_nan() && y.is_nan();
        }
        match tolerance {
            None => false,
            Some(Tolerance::Ulps(most)) => self.steps_between(a, b) <= most,
            Some(Tolerance::Absolute(most)) if self.is_float() => (x - y).abs() <= most,
            Some(Tolerance::Absolute(most)) => self.steps_between(a, b) <= most as u64,
        }
    }

    /// How many representable values one must step to get from `a` to `b`. The two zeros are one value.
    pub fn steps_between(self, a: u64, b: u64) -> u64 {
        let rank = |bits: u64| match bits & self.sign_bit() {
            sign if self.is_float() && sign != 0 => -i128::from(bits ^ sign),
            _ => self.integer(bits),
        };
        rank(a).abs_diff(rank(b)) as u64
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// How far apart two values may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Ulps(u64),
    Absolute(f64),
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Tolerance::Ulps(most) => write!(f, "within {most} ulp"),
            Tolerance::Absolute(most) => write!(f, "within {most:?}"),
        }
    }
}
