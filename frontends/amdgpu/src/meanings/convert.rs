//! Conversions. Those to integers saturate, and turn NaN into zero.

use wavecheck_ir::{Op, Round, Ty};

use super::minifloat::Minifloat;
use super::{In, Meaning, int};
use crate::expr::V;

pub fn float_to_float(x: In) -> V {
    x.a.unary(Op::FloatToFloat(x.result, x.round))
}

pub fn signed_to_float(x: In) -> V {
    x.a.to_signed(Ty::I32).unary(Op::SIntToFloat(x.result, x.round))
}

pub fn unsigned_to_float(x: In) -> V {
    x.a.to(Ty::I32).unary(Op::UIntToFloat(x.result, x.round))
}

pub fn float_to_signed(x: In) -> V {
    x.a.unary(Op::FloatToSInt(x.result))
}

pub fn float_to_unsigned(x: In) -> V {
    x.a.unary(Op::FloatToUInt(x.result))
}

pub fn floor_to_signed(x: In) -> V {
    float_to_signed(In { a: x.a.unary(Op::FRound(Round::Down)), ..x })
}

pub fn byte_to_float<const INDEX: u64>(x: In) -> V {
    unsigned_to_float(In { a: x.a.field(8 * INDEX, 8, false), ..x })
}

/// A signed number of sixteenths, in four bits.
pub fn sixteenths_to_float(x: In) -> V {
    x.fmul(signed_to_float(In { a: x.a.field(0, 4, true), ..x }), x.a.float(0.0625))
}

pub fn f16_to_f32(value: V) -> V {
    value.unary(Op::FloatToFloat(Ty::I32, Round::NearestEven))
}

pub fn bf16_to_f32(value: V) -> V {
    value.to(Ty::I32) << 16
}

/// Converts the first source into the low half of the result, and the second into the high half.
pub fn both(x: In, convert: Meaning) -> V {
    let result = if x.result == Ty::I32 { Ty::I16 } else { Ty::I8 };
    convert(In { result, ..x }).join(convert(In { a: x.b, result, ..x }))
}

/// From -1 to 1, or from 0 to 1, to the whole range of an integer.
pub fn normalise<const SIGNED: bool>(x: In) -> V {
    let wide = x.a.unary(Op::FloatToFloat(Ty::I64, Round::NearestEven));
    let scaled = wide
        .binary(Op::FMaximum, wide.float(-1.0))
        .binary(Op::FMul, wide.float(if SIGNED { 32767.0 } else { 65535.0 }));
    let x = In { a: scaled.unary(Op::FRound(Round::NearestEven)), ..x };
    if SIGNED { float_to_signed(x) } else { float_to_unsigned(x) }
}

/// A signed integer, held to the range of the result.
pub fn saturate<const SIGNED: bool>(x: In) -> V {
    int::saturate(x.a, x.result.bits().into(), SIGNED).to(x.result)
}

/// Four bytes, each held to the range of a nibble.
pub fn saturate_bytes<const SIGNED: bool>(x: In) -> V {
    let nibble = |at: u64| (int::saturate(x.a.field(8 * at, 8, SIGNED), 4, SIGNED) & 15) << (4 * at);
    (nibble(0) | nibble(1) | nibble(2) | nibble(3)).to(Ty::I16)
}

/// Two words, shifted right by the third source and held to the range of a byte.
pub fn shift_and_saturate<const SIGNED: bool>(x: In) -> V {
    both(In { a: x.a.ashr(x.c), b: x.b.ashr(x.c), ..x }, saturate::<SIGNED>)
}

/// Rounds `value` to a byte, and puts it in the byte of `word` that `index` names.
pub fn insert_byte(In { a: value, b: index, c: word, round, .. }: In) -> V {
    let (byte, at) = (value.unary(Op::FRound(round)).unary(Op::FloatToUInt(Ty::I8)), index << 3);
    word.binary(Op::AndNot, word.like(0xff) << at) | (byte.to(Ty::I32) << at)
}

/// One byte of the source, which the two low bits of `op_sel` name in reverse order.
pub fn widen_byte(x: In, format: Minifloat) -> V {
    format.widen(x.a >> [0, 16, 8, 24][x.modifiers as usize & 3])
}

pub fn widen_pair(x: In, format: Minifloat) -> V {
    format.widen(x.a).join(format.widen(x.a >> 8))
}

/// Every eight-bit float is a half-precision one too.
pub fn to_half(single: V) -> V {
    single.unary(Op::FloatToFloat(Ty::I16, Round::NearestEven))
}

pub fn widen_to_halves(x: In, format: Minifloat) -> V {
    to_half(format.widen(x.a)).join(to_half(format.widen(x.a >> 8)))
}

pub fn narrow_halves(x: In, format: Minifloat) -> V {
    narrow_pair(In { a: f16_to_f32(x.a.half(false)), b: f16_to_f32(x.a.half(true)), ..x }, format)
}

/// Each float is rounded with its own half of the random word `c`.
pub fn narrow_pair_stochastically(x: In, format: Minifloat) -> V {
    format.narrow(x.a, Some(x.c << 16)).join(format.narrow(x.b, Some(x.c & 0xffff_0000)))
}

pub fn narrow_pair(x: In, format: Minifloat) -> V {
    format.narrow(x.a, None).join(format.narrow(x.b, None))
}

/// Rounds with the random word `b`, into the byte of `c` that the two high bits of `op_sel` name.
pub fn narrow_into_byte(x: In, format: Minifloat) -> V {
    x.c.with_field(u64::from(x.modifiers >> 2) * 8, 8, format.narrow(x.a, Some(x.b)))
}
