//! The three helpers of a floating-point division.
//!
//! `scale` moves the operands to where Newton's iteration cannot overflow or lose bits, `fused_unscale` does the last
//! step and moves the quotient back, and `fix_up` settles the special cases.

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Status};
use wavecheck_ir::{FloatCmp, Round, Ty};

use super::In;
use super::float::{from_f64, to_f64};
use super::minifloat::power_of_two;
use crate::expr::V;

#[derive(Clone, Copy)]
struct Precision {
    ty: Ty,
    fraction_bits: i32,
    bias: i32,
    /// The power of two by which operands are scaled.
    step: i32,
    /// The difference of exponents from which a quotient counts as huge.
    huge: i32,
    /// The exponent field up to which a numerator counts as tiny.
    tiny: i32,
}

impl Precision {
    fn of(ty: Ty) -> Self {
        match ty {
            Ty::I16 => Self { ty, fraction_bits: 10, bias: 15, step: 0, huge: 0, tiny: 0 },
            Ty::I32 => Self { ty, fraction_bits: 23, bias: 127, step: 64, huge: 96, tiny: 23 },
            _ => Self { ty, fraction_bits: 52, bias: 1023, step: 128, huge: 768, tiny: 53 },
        }
    }

    fn exponent_field(self, bits: u64) -> i32 {
        ((bits & !self.ty.sign_bit()) >> self.fraction_bits) as i32
    }

    /// The steps by which the denominator and the numerator are scaled, unless one of them is zero.
    fn scales(self, denominator: u64, numerator: u64) -> Option<[i32; 2]> {
        let [below, above] = [denominator, numerator].map(|bits| self.exponent_field(bits));
        let reciprocal_is_tiny = below >= 2 * self.bias - 1;
        let quotient_is_tiny = above - below <= 1 - self.bias;
        Some(match (reciprocal_is_tiny, quotient_is_tiny) {
            _ if to_f64(self.ty, denominator) == 0.0 || to_f64(self.ty, numerator) == 0.0 => return None,
            _ if above - below >= self.huge => [1, 0],
            _ if below == 0 => [1, 1],
            (true, true) => [-1, 0],
            (true, false) => [-1, -1],
            (false, true) => [0, 1],
            (false, false) if above <= self.tiny => [1, 1],
            (false, false) => [0, 0],
        })
    }
}

/// Whether the denominator `b` or the numerator `c` is so far from one that any of the helpers may have work to do.
/// Their routines run only where this holds.
fn is_extreme(x: In) -> V {
    let Precision { ty, fraction_bits, bias, huge, .. } = Precision::of(x.b.ty());
    // The exponent is at the top of a word, once the sign is shifted out.
    let (at, reach) = (fraction_bits as u64 % 32 + 1, if ty == Ty::I16 { bias - 1 } else { huge / 2 - 1 } as u64);
    let [below, above] = [x.b, x.c].map(|value| {
        let word = if ty == Ty::I64 { value.half(true) } else { value };
        !((word << 1) - ((bias as u64 - reach) << at)).below((2 * reach) << at)
    });
    below | above
}

/// The NaN of an invalid operation.
fn invalid(ty: Ty) -> u64 {
    from_f64(ty, f64::NAN) | ty.sign_bit()
}

/// Scales `a`, which is either the denominator `b` or the numerator `c`.
pub fn scale(x: In) -> V {
    let precision @ Precision { ty, step, .. } = Precision::of(x.a.ty());
    let is_extreme = is_extreme(x);
    let scaled = x.a.routine("divide_scale", &[x.b, x.c], ty, move |[value, denominator, numerator, _]| {
        let steps = match precision.scales(denominator, numerator) {
            None => return invalid(ty),
            Some([below, above]) if value == denominator || below == above => below,
            Some([_, above]) if value == numerator => above,
            Some(_) => 0,
        };
        from_f64(ty, to_f64(ty, value) * power_of_two(steps * step))
    });
    is_extreme.select(scaled, x.a)
}

/// Whether that scaling changes the quotient, or an operand is zero.
pub fn scales_quotient(x: In) -> V {
    let precision = Precision::of(x.a.ty());
    let differ = move |[b, c, ..]: [u64; 4]| precision.scales(b, c).is_none_or(|[below, above]| below != above).into();
    is_extreme(x).select(x.b.routine("divide_scales_quotient", &[x.c], Ty::I32, differ), 0).ne(0)
}

/// A fused multiply-add. Where the flag is set it is scaled before its one rounding: up if the addend is two or
/// more, and otherwise down.
pub fn fused_unscale(x: In) -> V {
    let (precision, round) = (Precision::of(x.result), x.round);
    let Precision { ty, step, bias, .. } = precision;
    let plain = super::float::fma(x);
    let scaled = x.a.routine("divide_unscale", &[x.b, x.c], ty, move |[a, b, c, _]| {
        let power = if precision.exponent_field(c) > bias { step } else { -step };
        scaled_fma([a, b, c].map(|bits| to_f64(ty, bits)), power, ty, round)
    });
    x.d.select(scaled, plain)
}

/// `(a * b + c) * 2^power`, rounded once to a float of width `ty`.
pub fn scaled_fma([a, b, c]: [f64; 3], power: i32, ty: Ty, round: Round) -> u64 {
    use rustc_apfloat::Round as To;
    if ![a, b, c].iter().all(|value| value.is_finite()) {
        return from_f64(ty, if c.is_nan() { c } else { a.mul_add(b, c) });
    }
    let round = match round {
        Round::Up => To::TowardPositive,
        Round::Down => To::TowardNegative,
        Round::TowardZero => To::TowardZero,
        _ => To::NearestTiesToEven,
    };
    let [a, b, c]: [Quad; 3] = [a, b, c].map(|it| Double::from_bits(it.to_bits().into()).convert(&mut false).value);
    // Rounding to odd in a wider format leaves the final rounding as it would be for the exact sum.
    let truncated = a.mul_add_r(b, c, To::TowardZero);
    let sum = match truncated.status.contains(Status::INEXACT) {
        true => Quad::from_bits(truncated.value.to_bits() | 1),
        false => a.mul_add_r(b, c, round).value,
    };
    let scaled = sum.scalbn(power.clamp(-4096, 4096));
    let bits = match ty {
        Ty::I16 => FloatConvert::<Half>::convert_r(scaled, round, &mut false).value.to_bits(),
        Ty::I32 => FloatConvert::<Single>::convert_r(scaled, round, &mut false).value.to_bits(),
        _ => FloatConvert::<Double>::convert_r(scaled, round, &mut false).value.to_bits(),
    };
    bits as u64
}

/// The quotient `a` of the numerator `c` and the denominator `b`, with its sign and the special cases put right.
pub fn fix_up(x: In) -> V {
    let (precision, round) = (Precision::of(x.result), x.round);
    let Precision { ty, bias, fraction_bits, .. } = precision;
    let is_special = is_extreme(x) | !x.a.fabs().fcmp(FloatCmp::LESS, x.a.float(f64::INFINITY));
    let signed = x.a.fabs() | ((x.b ^ x.c) & ty.sign_bit());
    let special = x.a.routine("divide_fix_up", &[x.b, x.c], ty, move |[quotient, denominator, numerator, _]| {
        let [q, d, n] = [quotient, denominator, numerator].map(|bits| to_f64(ty, bits));
        let sign = if d.is_sign_negative() == n.is_sign_negative() { 1.0 } else { -1.0 };
        let out_of_range = |power| scaled_fma([sign, 1.0, 0.0], power, ty, round);
        if n.is_nan() || d.is_nan() {
            from_f64(ty, f64::NAN) | if n.is_nan() { numerator } else { denominator }
        } else if (n / d).is_nan() {
            invalid(ty)
        } else if [d, n].iter().any(|&value| value == 0.0 || !value.is_finite()) {
            from_f64(ty, n / d)
        } else if ty == Ty::I16 {
            from_f64(ty, q.copysign(sign))
        } else if precision.exponent_field(numerator) - precision.exponent_field(denominator) < -bias - fraction_bits {
            out_of_range(i32::MIN)
        } else if !q.is_finite() {
            out_of_range(i32::MAX)
        } else {
            from_f64(ty, q.copysign(sign))
        }
    });
    is_special.select(special, signed)
}
