//! Integer arithmetic.

use wavecheck_ir::{IntCmp, Op, Ty};

use super::{In, binary};
use crate::expr::V;

pub fn carry(x: In) -> V {
    x.a.ternary(Op::CarryOut, x.b, carry_in(x))
}

pub fn borrow(x: In) -> V {
    x.a.ternary(Op::BorrowOut, x.b, carry_in(x))
}

fn carry_in(x: In) -> V {
    if x.c.ty() == Ty::I1 { x.c } else { x.a.ir.bool(false) }
}

pub fn add_overflows(In { a, b, .. }: In) -> V {
    (!(a ^ b) & (a ^ (a + b))).is_negative()
}

pub fn sub_overflows(In { a, b, .. }: In) -> V {
    ((a ^ b) & (a ^ (a - b))).is_negative()
}

pub fn shift_add<const COUNT: u64>(x: In) -> V {
    (x.a << COUNT) + x.b
}

/// Whether that sum, without wrapping, needs more than 32 bits.
pub fn shift_add_carries<const COUNT: u64>(x: In) -> V {
    shift_add::<COUNT>(In { a: x.a.to(Ty::I64), b: x.b.to(Ty::I64), ..x }).half(true).ne(0)
}

pub fn wide_mad_carries(x: In) -> V {
    super::ternary(x).below(x.c)
}

/// Bit 64 of the signed 65-bit sum.
pub fn wide_mad_sign(x: In) -> V {
    let product = x.a.to_signed(Ty::I64) * x.b.to_signed(Ty::I64);
    product.is_negative() ^ x.c.is_negative() ^ wide_mad_carries(x)
}

/// Whether a scalar minimum or maximum picks its first source. On a tie, a maximum does and a minimum does not.
pub fn picks_first(x: In) -> V {
    let holds = match x.op {
        Op::SMin => IntCmp::SLt,
        Op::UMin => IntCmp::ULt,
        Op::SMax => IntCmp::SGe,
        _ => IntCmp::UGe,
    };
    x.a.cmp(holds, x.b)
}

fn opposite(op: Op) -> Op {
    match op {
        Op::SMin => Op::SMax,
        Op::SMax => Op::SMin,
        Op::UMin => Op::UMax,
        _ => Op::UMin,
    }
}

/// A minimum and then a maximum, or the other way round.
pub fn then_opposite(x: In) -> V {
    binary(x).binary(opposite(x.op), x.c)
}

/// The middle one of three. The op is the minimum.
pub fn median(x: In) -> V {
    let max = opposite(x.op);
    x.a.binary(max, x.b).binary(x.op, x.c).binary(max, binary(x))
}

/// `value`, held to the range of an integer of `bits` bits. It is signed, and wider than that.
pub fn saturate(value: V, bits: u64, is_signed: bool) -> V {
    let most: u64 = (1 << (bits - u64::from(is_signed))) - 1;
    value.binary(Op::SMin, most).binary(Op::SMax, if is_signed { !most } else { 0 })
}
