//! The scalars and vectors that the rows of a case are made of.

use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use num_bigint::BigInt;
use rustc_apfloat::{Float, ieee};

#[derive(Clone, Debug)]
pub struct Type {
    /// Such as `4xf32`.
    pub name: String,
    scalar: String,
    bits: usize,
    count: usize,
}

impl FromStr for Type {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Type> {
        let (count, scalar) = name.split_once('x').unwrap_or(("1", name));
        let bits = match scalar {
            "bool" => 1,
            "f16" | "bf16" => 16,
            "f32" => 32,
            "f64" => 64,
            _ => scalar.strip_prefix('i').context("no such type")?.parse()?,
        };
        Ok(Type { name: name.into(), scalar: scalar.into(), bits, count: count.parse()? })
    }
}

impl Type {
    pub fn declaration(&self) -> String {
        match (self.count, self.scalar.as_str()) {
            (2.., scalar) => format!("OpTypeVector %{scalar} {}", self.count),
            (_, "bool") => "OpTypeBool".into(),
            (_, "bf16") => "OpTypeFloat 16 BFloat16KHR".into(),
            _ if self.is_float() => format!("OpTypeFloat {}", self.bits),
            _ => format!("OpTypeInt {} 0", self.bits),
        }
    }

    /// For Booleans, which have no size, the type of bytes that stands for them in memory, and its zero and one.
    pub fn stand_in(&self) -> Option<[String; 3]> {
        let bytes = self.name.strip_suffix("bool")?.to_owned() + "i8";
        let [zero, one] = ["0", "1"].map(|value| format!("{bytes}:{}", vec![value; self.count].join(",")));
        Some([bytes, zero, one])
    }

    fn is_float(&self) -> bool {
        self.scalar.contains('f')
    }

    /// The bytes that a scalar's bits fill.
    fn filled(&self) -> usize {
        self.bits.div_ceil(8)
    }

    fn scalar_stride(&self) -> usize {
        if self.bits > 64 { self.filled().next_multiple_of(8) } else { self.filled().next_power_of_two() }
    }

    pub fn stride(&self) -> usize {
        self.scalar_stride() * self.count.next_power_of_two()
    }

    /// The bytes of one scalar. A float is written in decimal, or as its bits in hexadecimal.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        fn float<F: Float>(text: &str) -> Result<BigInt> {
            let value =
                if text == "nan" { F::NAN } else { F::from_str(text).map_err(|_| anyhow!("no float: {text}"))? };
            Ok(value.to_bits().into())
        }
        let number = match (text.strip_prefix("0x"), self.scalar.as_str()) {
            (Some(digits), _) => BigInt::parse_bytes(digits.as_bytes(), 16).context("no number")?,
            (_, "bool") => u8::from(text.parse::<bool>()?).into(),
            (_, "f16") => float::<ieee::Half>(text)?,
            (_, "bf16") => float::<ieee::BFloat>(text)?,
            (_, "f32") => float::<ieee::Single>(text)?,
            (_, "f64") => float::<ieee::Double>(text)?,
            _ => text.parse()?,
        };
        ensure!(number.bits() <= self.bits as u64, "{text} is too large for {}", self.name);
        let mut bytes = (number & ((BigInt::from(1) << self.bits) - 1u8)).to_bytes_le().1;
        bytes.resize(self.filled(), 0);
        Ok(bytes)
    }

    /// Each component's text, with its place in a value. One text may stand for them all.
    pub fn components<'a>(&self, text: &'a str) -> Result<Vec<(&'a str, std::ops::Range<usize>)>> {
        let texts: Vec<&str> = text.split(',').collect();
        ensure!([1, self.count].contains(&texts.len()), "{text} is no {}", self.name);
        let places = (0..self.count).map(|index| index * self.scalar_stride()).map(|at| at..at + self.filled());
        Ok(texts.into_iter().cycle().zip(places).collect())
    }

    /// Whether two scalars are at most `ulps` apart. All NaNs are equal, and with a tolerance so are the two zeros.
    pub fn matches(&self, wanted: &[u8], found: &[u8], ulps: Option<u64>) -> bool {
        let fraction_bits = match self.scalar.as_str() {
            "bf16" => 7,
            "f16" => 10,
            "f32" => 23,
            "f64" => 52,
            _ => return wanted == found,
        };
        let sign = 1u64 << (self.bits - 1);
        let rank = |bytes: &[u8]| {
            let bits = bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
            let size = bits & !sign;
            (size <= sign - (1 << fraction_bits)).then(|| if bits == size { size as i64 } else { -(size as i64) })
        };
        match (rank(wanted), rank(found), ulps) {
            (None, None, _) => true,
            (Some(wanted), Some(found), Some(ulps)) => wanted.abs_diff(found) <= ulps,
            _ => wanted == found,
        }
    }
}
