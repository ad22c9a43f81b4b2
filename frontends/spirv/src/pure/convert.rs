//! Conversions between numbers.

use wavecheck_ir::{FloatCmp, Op, Round, Ty, Value};

use super::each::{Each, or_garbage};
use crate::float::{Format, rounded_to_odd};

pub fn integer(c: &mut Each, from_signed: bool, to_signed: bool) -> Value {
    c.rounding = None;
    match (c.saturated, from_signed) {
        (true, _) => saturate(c, from_signed, to_signed),
        (false, true) => {
            let value = c.signed().args[0];
            c.b.resize_signed(value, c.result.ty())
        }
        (false, false) => c.args[0],
    }
}

pub fn saturate(c: &mut Each, from_signed: bool, to_signed: bool) -> Value {
    (c.saturated, c.rounding) = (false, None);
    let value = if from_signed { c.signed().args[0] } else { c.args[0] };
    let wide = if from_signed { c.b.resize_signed(value, Ty::I64) } else { c.b.resize(value, Ty::I64) };
    clamp(c, wide, from_signed, to_signed)
}

/// Clamps an `I64` to the range of the result.
fn clamp(c: &mut Each, wide: Value, from_signed: bool, to_signed: bool) -> Value {
    let most = u64::MAX >> (64 - c.result.bits()) >> u32::from(to_signed);
    if !from_signed {
        return c.b.op_imm(Op::UMin, wide, most);
    }
    let raised = c.b.op_imm(Op::SMax, wide, if to_signed { !most } else { 0 });
    c.b.op_imm(Op::SMin, raised, most.min(i64::MAX as u64))
}

/// Undefined if the rounded value is out of range, unless the conversion saturates.
pub fn float_to_integer(c: &mut Each, signed: bool) -> Value {
    let format = if c.format() == Format::F64 { Format::F64 } else { Format::F32 };
    let mut value = c.format().convert(c.b, c.args[0], format, Round::NearestEven);
    if let Some(round) = c.rounding.take() {
        value = c.b.op(Op::FRound(round), &[value]);
    }
    let convert = if signed { Op::FloatToSInt } else { Op::FloatToUInt };
    if std::mem::take(&mut c.saturated) {
        let wide = c.b.op(convert(Ty::I64), &[value]);
        return clamp(c, wide, signed, signed);
    }
    let above = (1u128 << (c.result.bits() - u32::from(signed))) as f64;
    let least = if signed { -above } else { 0.0 };
    let below = format.encode(least - 1.0);
    let below = c.b.constant(format.ty(), below + u64::from(format.decode(below) == least));
    let above = format.constant(c.b, above);
    let (high_enough, low_enough) = (c.b.fcmp(FloatCmp::GREATER, value, below), c.b.fcmp(FloatCmp::LESS, value, above));
    let (defined, integer) = (c.b.and(high_enough, low_enough), c.b.op(convert(c.result.ty()), &[value]));
    or_garbage(c.b, defined, integer)
}

pub fn integer_to_float(c: &mut Each, signed: bool) -> Value {
    let (wide, round) = (c.types[0].ty().max(Ty::I32), c.rounding.take().unwrap_or(Round::NearestEven));
    let value = if signed { c.signed().args[0] } else { c.args[0] };
    let value = if signed { c.b.resize_signed(value, wide) } else { c.b.resize(value, wide) };
    let convert = if signed { Op::SIntToFloat } else { Op::UIntToFloat };
    if c.result.format() != Some(Format::BF16) {
        return c.b.op(convert(c.result.ty(), round), &[value]);
    }
    let single = rounded_to_odd(c.b, |round| convert(Ty::I32, round), &[value]);
    Format::F32.convert(c.b, single, Format::BF16, round)
}

pub fn float(c: &mut Each) -> Value {
    let (to, round) = (c.result.format().unwrap_or(c.format()), c.rounding.take().unwrap_or(Round::NearestEven));
    c.format().convert(c.b, c.args[0], to, round)
}

/// `OpQuantizeToF16`: what is too small for a normal half becomes zero.
pub fn quantise(c: &mut Each) -> Value {
    let half = c.format().convert(c.b, c.args[0], Format::F16, Round::NearestEven);
    let normal = c.b.op(Op::FlushSubnormal, &[half]);
    Format::F16.convert(c.b, normal, c.types[0].format().unwrap_or(Format::F32), Round::NearestEven)
}

pub fn to_bf16_bits(c: &mut Each) -> Value {
    c.format().convert(c.b, c.args[0], Format::BF16, Round::NearestEven)
}

pub fn from_bf16_bits(c: &mut Each) -> Value {
    let bits = c.b.resize(c.args[0], Ty::I16);
    Format::BF16.convert(c.b, bits, c.result.format().unwrap_or(Format::F32), Round::NearestEven)
}

/// Keeps ten bits of a single's fraction, rounding to nearest even.
pub fn to_tf32(c: &mut Each) -> Value {
    let format = c.format();
    c.on_bits(format.ty(), move |[bits, ..]| match format.decode(bits).is_nan() {
        true => format.encode(f64::NAN),
        false => bits.wrapping_add(0xfff + (bits >> 13 & 1)) & !0x1fff,
    })
}
