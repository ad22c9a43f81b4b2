//! Changes of width, and conversions to and from floats.

use rustc_apfloat::{Float as _, FloatConvert, ieee};

use super::float::Float;
use super::{Absent, Bits, F16, Visited, Visitor, meaning};
use crate::{Op, Round, Ty};

pub(super) fn visit<V: Visitor>(op: Op, from: Ty, v: V) -> Visited<V> {
    use Round::NearestEven;
    use Ty::{I1, I8, I16, I32, I64};
    Ok(match (op, from) {
        (Op::Pack, I32) => meaning!(v.cheap, |a: u32, b: u32| u64::from(a) | u64::from(b) << 32),
        (Op::High, I64) => meaning!(v.cheap, |a: u64| (a >> 32) as u32),
        (Op::ZeroExtend(to), _) if to > from => resize::<V, false>(from, to, v),
        (Op::Truncate(to), _) if to < from => resize::<V, false>(from, to, v),
        (Op::SignExtend(to), _) if to > from => resize::<V, true>(from, to, v),

        (Op::FloatToFloat(I64, _), I32) => meaning!(v.cheap, |a: f32| f64::put(a.into())),
        (Op::FloatToFloat(I32, _), I16) => meaning!(v.costly, |a: F16| f32::put(a.get() as f32)),
        (Op::FloatToFloat(I64, _), I16) => meaning!(v.costly, |a: F16| f64::put(a.get())),
        (Op::FloatToFloat(I32, NearestEven), I64) => meaning!(v.cheap, |a: f64| f32::put(a as f32)),
        (Op::FloatToFloat(I16, NearestEven), I32) => meaning!(v.costly, |a: f32| F16::put(a.into())),
        (Op::FloatToFloat(I32, round), I64) => meaning!(v.costly, |a: f64| f32::from_soft(narrow(a, round))),
        (Op::FloatToFloat(I16, round), I32) => meaning!(v.costly, |a: f32| F16::from_soft(narrow(a, round))),
        (Op::FloatToFloat(I16, round), I64) => meaning!(v.costly, |a: f64| F16::from_soft(narrow(a, round))),
        (Op::FloatToBf16(round), I32) => meaning!(v.costly, |a: f32| bf16_bits(narrow(a, round))),
        (Op::FloatToBf16(round), I64) => meaning!(v.costly, |a: f64| bf16_bits(narrow(a, round))),

        (Op::UIntToFloat(I32, NearestEven), I32) => meaning!(v.cheap, |a: u32| a as f32),
        (Op::SIntToFloat(I32, NearestEven), I32) => meaning!(v.cheap, |a: i32| a as f32),
        (Op::UIntToFloat(I64, _), I32) => meaning!(v.cheap, |a: u32| f64::from(a)),
        (Op::SIntToFloat(I64, _), I32) => meaning!(v.cheap, |a: i32| f64::from(a)),
        (Op::UIntToFloat(I32, NearestEven), I64) => meaning!(v.costly, |a: u64| a as f32),
        (Op::SIntToFloat(I32, NearestEven), I64) => meaning!(v.costly, |a: i64| a as f32),
        (Op::UIntToFloat(I64, NearestEven), I64) => meaning!(v.costly, |a: u64| a as f64),
        (Op::SIntToFloat(I64, NearestEven), I64) => meaning!(v.costly, |a: i64| a as f64),
        (Op::UIntToFloat(to, round), I32) => return int_to_float::<V, u32>(to, round, v),
        (Op::SIntToFloat(to, round), I32) => return int_to_float::<V, i32>(to, round, v),
        (Op::UIntToFloat(to, round), I64) => return int_to_float::<V, u64>(to, round, v),
        (Op::SIntToFloat(to, round), I64) => return int_to_float::<V, i64>(to, round, v),

        (Op::FloatToUInt(I32), I32) => meaning!(v.cheap, |a: f32| a as u32),
        (Op::FloatToSInt(I32), I32) => meaning!(v.cheap, |a: f32| a as i32),
        (_, I16) => return float_to_int::<V, F16>(op, v),
        (_, I32) => return float_to_int::<V, f32>(op, v),
        (_, I64) => return float_to_int::<V, f64>(op, v),
        (_, I1 | I8) => return Err(v),
    })
}

fn resize<V: Visitor, const SIGNED: bool>(from: Ty, to: Ty, v: V) -> V::Output {
    fn resize_from<V: Visitor, const SIGNED: bool, A: Bits>(to: Ty, v: V) -> V::Output {
        match to {
            Ty::I1 => meaning!(v.cheap, |a: A| bool::from_raw(extend::<SIGNED, A>(a))),
            Ty::I8 => meaning!(v.cheap, |a: A| u8::from_raw(extend::<SIGNED, A>(a))),
            Ty::I16 => meaning!(v.cheap, |a: A| u16::from_raw(extend::<SIGNED, A>(a))),
            Ty::I32 => meaning!(v.cheap, |a: A| u32::from_raw(extend::<SIGNED, A>(a))),
            Ty::I64 => meaning!(v.cheap, |a: A| extend::<SIGNED, A>(a)),
        }
    }
    match from {
        Ty::I1 => resize_from::<V, SIGNED, bool>(to, v),
        Ty::I8 => resize_from::<V, SIGNED, u8>(to, v),
        Ty::I16 => resize_from::<V, SIGNED, u16>(to, v),
        Ty::I32 => resize_from::<V, SIGNED, u32>(to, v),
        Ty::I64 => resize_from::<V, SIGNED, u64>(to, v),
    }
}

#[inline(always)]
fn extend<const SIGNED: bool, A: Bits>(value: A) -> u64 {
    let unused = const { 64 - A::TY.unwrap().bits() };
    if SIGNED { ((value.raw() << unused) as i64 >> unused) as u64 } else { value.raw() }
}

fn narrow<F: Float, To: rustc_apfloat::Float>(value: F, round: Round) -> To
where
    F::Soft: FloatConvert<To>,
{
    value.soft().convert_r(round.into(), &mut false).value
}

fn bf16_bits(value: ieee::BFloat) -> u16 {
    if value.is_nan() { 0x7fc0 } else { value.to_bits() as u16 }
}

fn int_to_float<V: Visitor, A: Bits + Into<i128>>(to: Ty, round: Round, v: V) -> Visited<V> {
    fn rounded<F: Float>(value: i128, round: Round) -> F {
        F::from_soft(F::Soft::from_i128_r(value, round.into()).value)
    }
    Ok(match to {
        Ty::I16 => meaning!(v.costly, |a: A| rounded::<F16>(a.into(), round)),
        Ty::I32 => meaning!(v.costly, |a: A| rounded::<f32>(a.into(), round)),
        Ty::I64 => meaning!(v.costly, |a: A| rounded::<f64>(a.into(), round)),
        Ty::I1 | Ty::I8 => return Err(v),
    })
}

fn float_to_int<V: Visitor, F: Float<Host: Into<f64>>>(op: Op, v: V) -> Visited<V> {
    let exact = |value: F| -> f64 { value.get().into() };
    Ok(match op {
        Op::FloatToUInt(Ty::I8) => meaning!(v.costly, |a: F| exact(a) as u8),
        Op::FloatToUInt(Ty::I16) => meaning!(v.costly, |a: F| exact(a) as u16),
        Op::FloatToUInt(Ty::I32) => meaning!(v.costly, |a: F| exact(a) as u32),
        Op::FloatToUInt(Ty::I64) => meaning!(v.costly, |a: F| exact(a) as u64),
        Op::FloatToSInt(Ty::I8) => meaning!(v.costly, |a: F| exact(a) as i8),
        Op::FloatToSInt(Ty::I16) => meaning!(v.costly, |a: F| exact(a) as i16),
        Op::FloatToSInt(Ty::I32) => meaning!(v.costly, |a: F| exact(a) as i32),
        Op::FloatToSInt(Ty::I64) => meaning!(v.costly, |a: F| exact(a) as i64),
        _ => return Err(v),
    })
}
