//! Numbers as these scripts write them, in buffers of the plan language's types.

use wavecheck_plan::{Literal, Type};

/// The value of a decimal or hexadecimal integer.
pub fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |digits| (-1, digits));
    let size = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    Some(sign * i128::from(size.ok()?))
}

pub fn real(text: &str) -> Option<f64> {
    let hexadecimal = || Some(f64::from_bits(Literal::from_word(text)?.0.encode(Type::F64).ok()?));
    text.parse().ok().or_else(|| Some(integer(text)? as f64)).or_else(|| text.contains(['p', 'P']).then(hexadecimal)?)
}

/// The bits of `text` as a `ty`. An integer may have either sign, and wraps.
pub fn encode(ty: Type, text: &str) -> Option<u64> {
    match ty {
        Type::F32 => Some(text.parse().ok().or_else(|| Some(real(text)? as f32))?.to_bits().into()),
        _ if ty.is_float() => Some(from_real(ty, real(text)?)),
        _ if text == "0.0" => Some(0),
        _ => Some(integer(text)? as u64 & u64::MAX >> (64 - 8 * ty.size())),
    }
}

pub fn from_real(ty: Type, value: f64) -> u64 {
    match ty {
        // Amber cuts a single's fraction short to make a half.
        Type::F16 => half::f16::from_f32(f32::from_bits((value as f32).to_bits() & !0x1fff)).to_bits().into(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

pub fn to_integer(ty: Type, bits: u64) -> i128 {
    let spare = 64 - 8 * ty.size();
    if ty.is_signed() { ((bits << spare) as i64 >> spare).into() } else { bits.into() }
}

pub fn to_real(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => half::f16::from_bits(bits as u16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::F64 => f64::from_bits(bits),
        _ => to_integer(ty, bits) as f64,
    }
}

/// SPIR-V's number for the format of texels that are so many of a type.
pub fn texel_format(ty: Type, channels: usize, is_normalised: bool) -> Option<u32> {
    let kind = match () {
        () if ty.is_float() => "f",
        () if is_normalised => ["", "Snorm"][usize::from(ty.is_signed())],
        () => ["ui", "i"][usize::from(ty.is_signed())],
    };
    let name = format!("{}{}{kind}", ["R", "Rg", "Rgb", "Rgba"].get(channels.checked_sub(1)?)?, 8 * ty.size());
    name.parse::<spirv::ImageFormat>().ok().map(|format| format as u32)
}
