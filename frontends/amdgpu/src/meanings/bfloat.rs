//! Bfloats, worked out in double precision.

use wavecheck_ir::{Op, Round, Ty};

use super::In;
use super::convert::bf16_to_f32;
use super::minifloat::BF16;
use crate::expr::V;

/// A function of up to three sources, rounded once.
pub fn apply(x: In, function: fn([f64; 3]) -> f64) -> V {
    x.a.routine("bfloat", &[x.b, x.c], Ty::I16, move |[a, b, c, _]| {
        BF16.encode(function([a, b, c].map(|it| BF16.decode(it))))
    })
}

/// `a * b + c`, made odd if it is not exact, so that rounding it again does no harm. The product is exact.
pub fn fused(a: f64, b: f64, c: f64) -> f64 {
    let (large, small) = if (a * b).abs() < c.abs() { (c, a * b) } else { (a * b, c) };
    let sum = large + small;
    match small - (sum - large) {
        _ if sum.to_bits() & 1 != 0 => sum,
        lost if lost > 0.0 => sum.next_up(),
        lost if lost < 0.0 => sum.next_down(),
        _ => sum,
    }
}

pub fn extreme(x: In) -> V {
    bf16_to_f32(x.a).binary(x.op, bf16_to_f32(x.b)).unary(Op::FloatToBf16(Round::NearestEven))
}
