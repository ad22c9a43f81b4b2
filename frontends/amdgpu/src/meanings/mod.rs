//! What the ALU instructions compute. Scalar, vector and packed forms share these.

pub mod atomic;
pub mod bfloat;
pub mod bits;
pub mod convert;
pub mod divide;
pub mod float;
pub mod format;
pub mod int;
pub mod minifloat;
pub mod packed;

use wavecheck_ir::{Op, Round, Ty};

use crate::expr::V;
use minifloat::EightBit;

pub type Meaning = for<'a> fn(In<'a>) -> V<'a>;

/// A meaning's sources, after their modifiers, and its parameters. Sources that it lacks repeat the first.
#[derive(Clone, Copy)]
pub struct In<'a> {
    pub a: V<'a>,
    pub b: V<'a>,
    pub c: V<'a>,
    pub d: V<'a>,
    /// The op that the row names, for a meaning that serves several.
    pub op: Op,
    /// The width of the result.
    pub result: Ty,
    /// The modifier fields that the row reads for itself, at four bits each.
    pub modifiers: u32,
    pub round: Round,
    /// Whether a signalling NaN makes the result of a minimum or a maximum a NaN.
    pub ieee: bool,
    pub eight_bit: EightBit,
}

pub fn first(x: In) -> V {
    x.a
}

pub fn unary(x: In) -> V {
    x.a.unary(x.op)
}

pub fn binary(x: In) -> V {
    x.a.binary(x.op, x.b)
}

pub fn ternary(x: In) -> V {
    x.a.ternary(x.op, x.b, x.c)
}

/// The op on the first two sources, and then on that and the third.
pub fn twice(x: In) -> V {
    binary(x).binary(x.op, x.c)
}

/// The second source where the flag is set, and otherwise the first.
pub fn choose(x: In) -> V {
    x.c.select(x.b, x.a)
}
