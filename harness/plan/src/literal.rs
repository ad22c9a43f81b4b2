//! Numbers as they are written, before a type gives them bits.

use std::fmt;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};

use crate::Type;

/// A number with no type yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Decimal(i128),
    /// In hexadecimal, a signed type also takes the pattern of a negative value.
    Hex(i128),
    /// The text is kept so that it is rounded only once.
    Float(String),
    Bits(u64),
}

impl Literal {
    /// Reads one word, such as `-3`, `0xffu8`, `1.5e-3` or `-inf_f32`, with the type that it carries.
    pub fn from_word(word: &str) -> Option<(Literal, Option<Type>)> {
        if let Some(literal) = Literal::untyped(word) {
            return Some((literal, None));
        }
        Type::ALL.into_iter().rev().find_map(|ty| {
            let number = word.strip_suffix(ty.name())?;
            Some((Literal::untyped(number.strip_suffix('_').unwrap_or(number))?, Some(ty)))
        })
    }

    fn untyped(word: &str) -> Option<Literal> {
        let sign = if word.starts_with('-') { -1 } else { 1 };
        let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
        let float = || Some(Literal::Float(word.trim_start_matches('+').into()));
        match unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")) {
            Some(digits) if digits.contains(['p', 'P']) => word.parse::<Double>().ok().and_then(|_| float()),
            Some(digits) if digits.starts_with(['-', '+']) => None,
            Some(digits) => Some(Literal::Hex(sign * i128::from_str_radix(digits, 16).ok()?)),
            None if matches!(unsigned, "nan" | "inf") => float(),
            None if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') => None,
            None => word.parse().map(Literal::Decimal).ok().or_else(|| word.parse::<f64>().ok().and_then(|_| float())),
        }
    }

    /// The bits of this number as a `ty`, or why it is none.
    pub fn encode(&self, ty: Type) -> Result<u64, String> {
        let bits = match *self {
            Literal::Bits(bits) => (bits <= ty.mask()).then_some(bits),
            Literal::Float(ref text) if ty.is_float() => round(text, ty),
            Literal::Float(_) => return Err(format!("{self} is not a whole number that fits in {ty}")),
            Literal::Decimal(value) | Literal::Hex(value) if ty.is_float() => round(&value.to_string(), ty),
            Literal::Decimal(value) | Literal::Hex(value) => {
                let bits = value as u64 & ty.mask();
                let is_pattern = matches!(self, Literal::Hex(_)) && value == i128::from(bits);
                (is_pattern || ty.integer(bits) == value).then_some(bits)
            }
        };
        bits.ok_or_else(|| format!("{self} does not fit in {ty}"))
    }

    /// The type that this number takes in a slot of `size` bytes: a float if it is written as one.
    pub fn type_of_size(&self, size: usize) -> Option<Type> {
        match self {
            Literal::Float(_) => Type::float(size),
            Literal::Decimal(..0) | Literal::Hex(..0) => Type::signed(size),
            _ => Type::unsigned(size),
        }
    }
}

/// The float nearest to `text`, unless it overflows.
fn round(text: &str, ty: Type) -> Option<u64> {
    fn exactly<T: Float>(text: &str) -> Option<u64> {
        Some(text.parse::<T>().ok()?.to_bits() as u64)
    }
    let is_decimal = !text.contains(['x', 'X']);
    let bits = match ty {
        Type::F32 if is_decimal => text.parse::<f32>().ok()?.to_bits().into(),
        Type::F64 if is_decimal => text.parse::<f64>().ok()?.to_bits(),
        Type::F16 => exactly::<Half>(text)?,
        Type::Bf16 => exactly::<BFloat>(text)?,
        Type::F32 => exactly::<Single>(text)?,
        _ => exactly::<Double>(text)?,
    };
    (text.ends_with("inf") || !ty.to_f64(bits).is_infinite()).then_some(bits)
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::Decimal(value) => write!(f, "{value}"),
            Literal::Hex(value) => write!(f, "{}{:#x}", if *value < 0 { "-" } else { "" }, value.unsigned_abs()),
            Literal::Float(text) => f.write_str(text),
            Literal::Bits(bits) => write!(f, "bits({bits:#x})"),
        }
    }
}
