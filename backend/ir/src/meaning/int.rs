//! Integer, bitwise and boolean ops.

use super::{Absent, Visited, Visitor, meaning};
use crate::{IntCmp, Op, Ty};

pub(super) fn visit<V: Visitor>(op: Op, ty: Ty, v: V) -> Visited<V> {
    match (ty, op) {
        (Ty::I32, Op::UMulAddWide) => {
            Ok(meaning!(v.cheap, |a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).wrapping_add(c)))
        }
        (Ty::I32, Op::SMulAddWide) => {
            Ok(meaning!(v.cheap, |a: i32, b: i32, c: i64| (i64::from(a) * i64::from(b)).wrapping_add(c)))
        }
        (Ty::I32, Op::PickBytes) => Ok(meaning!(v.cheap, |a: u32, b: u32, c: u32| pick_bytes(a, b, c))),
        (Ty::I1, _) => bitwise_1(op, v),
        (Ty::I8, _) => bitwise_8(op, v).or_else(|v| arithmetic_8(op, v)),
        (Ty::I16, _) => bitwise_16(op, v).or_else(|v| arithmetic_16(op, v)),
        (Ty::I32, _) => bitwise_32(op, v).or_else(|v| arithmetic_32(op, v)),
        (Ty::I64, _) => bitwise_64(op, v).or_else(|v| arithmetic_64(op, v)),
    }
}

/// With no branch, so that it becomes vector instructions.
#[inline(always)]
fn pick_bytes(low: u32, selectors: u32, high: u32) -> u32 {
    let byte = |nth: u32| {
        let selector = selectors >> (8 * nth) & 0xff;
        let (source, copies) = if selector < 8 { (selector, 24) } else { (2 * selector + 1, 31) };
        let is_high = (source >> 2 & 1).wrapping_neg();
        let picked = ((low & !is_high | high & is_high) << (8 * (!source & 3))) as i32 >> copies;
        let (kept, set) = (if selector < 12 { 0xff } else { 0 }, if selector > 12 { 0xff } else { 0 });
        (picked as u32 & kept | set) << (8 * nth)
    };
    byte(0) | byte(1) | byte(2) | byte(3)
}

macro_rules! bitwise {
    ($($name:ident: $U:ty;)*) => {$(
        fn $name<V: Visitor>(op: Op, v: V) -> Visited<V> {
            Ok(match op {
                Op::And => meaning!(v.cheap, |a: $U, b: $U| a & b),
                Op::Or => meaning!(v.cheap, |a: $U, b: $U| a | b),
                Op::Xor => meaning!(v.cheap, |a: $U, b: $U| a ^ b),
                Op::AndNot => meaning!(v.cheap, |a: $U, b: $U| a & !b),
                Op::Not => meaning!(v.cheap, |a: $U| !a),
                Op::Cmp(IntCmp::Eq) => meaning!(v.cheap, |a: $U, b: $U| a == b),
                Op::Cmp(IntCmp::Ne) => meaning!(v.cheap, |a: $U, b: $U| a != b),
                Op::Select => meaning!(v.cheap, |a: bool, b: $U, c: $U| if a { b } else { c }),
                _ => return Err(v),
            })
        }
    )*};
}

bitwise! {
    bitwise_1: bool;
    bitwise_8: u8;
    bitwise_16: u16;
    bitwise_32: u32;
    bitwise_64: u64;
}

macro_rules! arithmetic {
    ($($name:ident: $U:ty, $S:ty, $WideU:ty, $WideS:ty;)*) => {$(
        fn $name<V: Visitor>(op: Op, v: V) -> Visited<V> {
            const BITS: u32 = <$U>::BITS;
            Ok(match op {
                Op::Add => meaning!(v.cheap, |a: $U, b: $U| a.wrapping_add(b)),
                Op::Sub => meaning!(v.cheap, |a: $U, b: $U| a.wrapping_sub(b)),
                Op::Mul => meaning!(v.cheap, |a: $U, b: $U| a.wrapping_mul(b)),
                Op::MulAdd => meaning!(v.cheap, |a: $U, b: $U, c: $U| a.wrapping_mul(b).wrapping_add(c)),
                Op::UMulHi => meaning!(v.cheap, |a: $U, b: $U| ((a as $WideU * b as $WideU) >> BITS) as $U),
                Op::SMulHi => meaning!(v.cheap, |a: $S, b: $S| ((a as $WideS * b as $WideS) >> BITS) as $S),
                Op::UDiv => meaning!(v.costly, |a: $U, b: $U| a.checked_div(b).unwrap_or(<$U>::MAX)),
                Op::SDiv => meaning!(v.costly, |a: $S, b: $S| if b == 0 { -1 } else { a.wrapping_div(b) }),
                Op::URem => meaning!(v.costly, |a: $U, b: $U| a.checked_rem(b).unwrap_or(a)),
                Op::SRem => meaning!(v.costly, |a: $S, b: $S| if b == 0 { a } else { a.wrapping_rem(b) }),
                Op::AddWithCarry => meaning!(v.cheap, |a: $U, b: $U, c: bool| a.wrapping_add(b).wrapping_add(c.into())),
                Op::CarryOut => meaning!(v.cheap, |a: $U, b: $U, c: bool| (a > !b) | (c & (a == !b))),
                Op::SubWithBorrow => meaning!(v.cheap, |a: $U, b: $U, c: bool| a.wrapping_sub(b).wrapping_sub(c.into())),
                Op::BorrowOut => meaning!(v.cheap, |a: $U, b: $U, c: bool| (a < b) | (c & (a == b))),
                Op::UAddSat => meaning!(v.cheap, |a: $U, b: $U| a.saturating_add(b)),
                Op::SAddSat => meaning!(v.costly, |a: $S, b: $S| a.saturating_add(b)),
                Op::USubSat => meaning!(v.cheap, |a: $U, b: $U| a.saturating_sub(b)),
                Op::SSubSat => meaning!(v.costly, |a: $S, b: $S| a.saturating_sub(b)),
                Op::UMin => meaning!(v.cheap, |a: $U, b: $U| a.min(b)),
                Op::UMax => meaning!(v.cheap, |a: $U, b: $U| a.max(b)),
                Op::SMin => meaning!(v.cheap, |a: $S, b: $S| a.min(b)),
                Op::SMax => meaning!(v.cheap, |a: $S, b: $S| a.max(b)),
                Op::Abs => meaning!(v.cheap, |a: $S| a.wrapping_abs()),
                Op::Shl => meaning!(v.cheap, |a: $U, b: u32| a.wrapping_shl(b)),
                Op::LShr => meaning!(v.cheap, |a: $U, b: u32| a.wrapping_shr(b)),
                Op::AShr => meaning!(v.cheap, |a: $S, b: u32| a.wrapping_shr(b)),
                Op::RotateLeft => meaning!(v.cheap, |a: $U, b: u32| a.rotate_left(b)),
                Op::LeadingZeros => meaning!(v.costly, |a: $U| a.leading_zeros() as $U),
                Op::TrailingZeros => meaning!(v.costly, |a: $U| a.trailing_zeros() as $U),
                Op::CountOnes => meaning!(v.cheap, |a: $U| a.count_ones() as $U),
                Op::ReverseBits => meaning!(v.costly, |a: $U| a.reverse_bits()),
                Op::Cmp(IntCmp::ULt) => meaning!(v.cheap, |a: $U, b: $U| a < b),
                Op::Cmp(IntCmp::ULe) => meaning!(v.cheap, |a: $U, b: $U| a <= b),
                Op::Cmp(IntCmp::UGt) => meaning!(v.cheap, |a: $U, b: $U| a > b),
                Op::Cmp(IntCmp::UGe) => meaning!(v.cheap, |a: $U, b: $U| a >= b),
                Op::Cmp(IntCmp::SLt) => meaning!(v.cheap, |a: $S, b: $S| a < b),
                Op::Cmp(IntCmp::SLe) => meaning!(v.cheap, |a: $S, b: $S| a <= b),
                Op::Cmp(IntCmp::SGt) => meaning!(v.cheap, |a: $S, b: $S| a > b),
                Op::Cmp(IntCmp::SGe) => meaning!(v.cheap, |a: $S, b: $S| a >= b),
                Op::Replace => meaning!(v.costly, |_a: $U, b: $U| b),
                Op::ReplaceIfEqual => meaning!(v.costly, |a: $U, b: $U, c: $U| if a == c { b } else { a }),
                _ => return Err(v),
            })
        }
    )*};
}

arithmetic! {
    arithmetic_8: u8, i8, u16, i16;
    arithmetic_16: u16, i16, u32, i32;
    arithmetic_32: u32, i32, u64, i64;
    arithmetic_64: u64, i64, u128, i128;
}
