//! Sums over the small elements of a word.

use wavecheck_ir::{Op, Round, Ty};

use super::minifloat::Minifloat;
use super::{In, convert};
use crate::expr::V;

/// The elements of a word, at the width of `like`.
fn elements<'a>(word: V<'a>, width: u64, is_signed: bool, like: V<'a>) -> impl Iterator<Item = V<'a>> {
    (0..32 / width)
        .map(move |index| word.to(Ty::I32).field(index * width, width, is_signed).extend(like.ty(), is_signed))
}

/// Adds the products of the elements to the third source. `is_signed` is for each of the other two.
pub fn dot(x: In, width: u64, is_signed: [bool; 2]) -> V {
    let pairs = elements(x.a, width, is_signed[0], x.c).zip(elements(x.b, width, is_signed[1], x.c));
    pairs.fold(x.c, |sum, (a, b)| a.ternary(Op::MulAdd, b, sum))
}

/// As [`dot`], where a source is signed if its `neg` bit is set.
pub fn mixed_sign_dot<const WIDTH: u64>(x: In) -> V {
    dot(x, WIDTH, [x.modifiers & 1 != 0, x.modifiers & 2 != 0])
}

/// Adds the products of two pairs of 16-bit floats to `sum`, in single precision.
pub fn float_dot<'a>(x: In<'a>, widen: fn(V) -> V, sum: V<'a>) -> V<'a> {
    [false, true].into_iter().fold(sum, |sum, high| widen(x.a.half(high)).ternary(Op::Fma, widen(x.b.half(high)), sum))
}

pub fn half_dot(x: In) -> V {
    float_dot(x, convert::f16_to_f32, convert::f16_to_f32(x.c)).unary(Op::FloatToFloat(Ty::I16, Round::NearestEven))
}

/// It truncates.
pub fn bf16_dot(x: In) -> V {
    float_dot(x, convert::bf16_to_f32, convert::bf16_to_f32(x.c)).unary(Op::FloatToBf16(Round::TowardZero))
}

/// Adds the products of four pairs of 8-bit floats to the third source.
pub fn eight_bit_dot(x: In, formats: [Minifloat; 2]) -> V {
    (0..4).fold(x.c, |sum, index| {
        let [a, b] = [(x.a, formats[0]), (x.b, formats[1])].map(|(word, format)| format.widen(word >> (8 * index)));
        a.ternary(Op::Fma, b, sum)
    })
}

fn differences(x: In, width: u64) -> impl Iterator<Item = (V, V)> {
    let pairs = elements(x.a, width, false, x.c).zip(elements(x.b, width, false, x.c));
    pairs.map(|(a, b)| (a.binary(Op::UMax, b) - a.binary(Op::UMin, b), b))
}

/// Adds the absolute differences of the elements, shifted left, to the third source.
pub fn sum_of_differences<const WIDTH: u64, const SHIFT: u64>(x: In) -> V {
    differences(x, WIDTH).fold(x.c, |sum, (difference, _)| sum + (difference << SHIFT))
}

/// Leaves out the bytes that are zero in the second source.
pub fn masked_sum_of_differences(x: In) -> V {
    differences(x, 8).fold(x.c, |sum, (difference, reference)| sum + reference.ne(0).select(difference, 0))
}

/// The mean of each pair of bytes, rounded up where the third source's byte is odd.
pub fn average_bytes(x: In) -> V {
    let differing = x.a ^ x.b;
    (x.a & x.b) + ((differing >> 1) & 0x7f7f_7f7f) + (differing & x.c & 0x0101_0101)
}
