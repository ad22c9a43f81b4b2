//! Floating-point arithmetic, in any of the three widths.

use smallvec::SmallVec;
use wavecheck_ir::{FloatCmp, Op, Round, Ty};

use super::In;
use super::minifloat::{F16, power_of_two};
use crate::expr::V;

/// Sets of classes, for [`Op::FClass`].
const SIGNALLING_NAN: u32 = 1;
const INFINITE: u32 = 0x204;
const ZERO: u32 = 0x60;

/// The value of a float's bits.
pub fn to_f64(ty: Ty, bits: u64) -> f64 {
    match ty {
        Ty::I16 => F16.decode(bits),
        Ty::I32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the nearest float. Every NaN becomes the same one, as in the IR's ops.
pub fn from_f64(ty: Ty, value: f64) -> u64 {
    match ty {
        Ty::I16 => F16.encode(value),
        Ty::I32 if value.is_nan() => 0x7fc0_0000,
        Ty::I32 => (value as f32).to_bits().into(),
        _ if value.is_nan() => 0x7ff8 << 48,
        _ => value.to_bits(),
    }
}

impl<'a> V<'a> {
    /// A float constant of this value's width.
    pub fn float(self, value: f64) -> Self {
        self.like(from_f64(self.ty(), value))
    }

    fn is_in(self, classes: u32) -> Self {
        self.binary(Op::FClass, self.ir.i32(classes))
    }

    /// Whether it is a signalling NaN, which no arithmetic gives.
    fn signals(self) -> Self {
        use Op::*;
        let made_by = self.ir.builder().made_by(self.value);
        match made_by {
            Some((
                FAddPassing | FSubPassing | FMulPassing | FmaPassing | FMin | FMax | FloatToFloat(..) | SIntToFloat(..)
                | UIntToFloat(..),
                _,
            )) => self.ir.bool(false),
            _ => self.is_in(SIGNALLING_NAN),
        }
    }

    pub fn is_nan(self) -> Self {
        self.fcmp(FloatCmp::UNORDERED, self)
    }
}

impl<'a> In<'a> {
    fn rounded(self, nearest: Op, directed: fn(Round) -> Op, sources: &[V<'a>]) -> V<'a> {
        let values: SmallVec<[_; 3]> = sources.iter().map(|source| source.value).collect();
        match self.round {
            Round::NearestEven => self.a.ir.make(|b| b.op(nearest, &values)),
            round => pass_nan(self.a.ir.make(|b| b.op(directed(round), &values)), sources),
        }
    }

    pub fn fadd(self, a: V<'a>, b: V<'a>) -> V<'a> {
        self.rounded(Op::FAddPassing, Op::FAddRounded, &[a, b])
    }

    pub fn fmul(self, a: V<'a>, b: V<'a>) -> V<'a> {
        self.rounded(Op::FMulPassing, Op::FMulRounded, &[a, b])
    }

    /// A minimum or a maximum.
    fn extreme(self, op: Op, a: V<'a>, b: V<'a>) -> V<'a> {
        if a.value == b.value {
            return a.binary(Op::FMulPassing, a.float(1.0));
        }
        let result = a.binary(op, b);
        if self.ieee { (a.signals() | b.signals()).select(a.binary(Op::FAddPassing, b), result) } else { result }
    }
}

/// `result`, with the NaN that hardware gives in place of any other: the first of `sources` that is one, made quiet,
/// with its sign and as much of its payload as fits. If there is none the operation was invalid, and the NaN is negative.
pub fn pass_nan<'a>(result: V<'a>, sources: &[V<'a>]) -> V<'a> {
    let (to, types): (_, SmallVec<[Ty; 3]>) = (result.ty(), sources.iter().map(|source| source.ty()).collect());
    let nan = sources[0].routine("pass_nan", &sources[1..], to, move |operands| {
        let fraction_bits = |ty: Ty| from_f64(ty, f64::INFINITY).trailing_zeros();
        let (sign, payload) = match types.iter().zip(operands).find(|&(&ty, bits)| to_f64(ty, bits).is_nan()) {
            Some((&ty, bits)) => (bits & ty.sign_bit() != 0, bits << (64 - fraction_bits(ty))),
            None => (true, 0),
        };
        u64::from(sign) << (to.bits() - 1) | from_f64(to, f64::NAN) | payload >> (64 - fraction_bits(to))
    });
    result.is_nan().select(nan, result)
}

/// The largest finite value in place of an infinite `result`, unless one of its `sources` makes it a true infinity.
pub fn hold_overflow<'a>(result: V<'a>, sources: impl Iterator<Item = V<'a>>, has_pole: bool) -> V<'a> {
    let exact = if has_pole { INFINITE | ZERO } else { INFINITE };
    sources
        .fold(result.is_in(INFINITE), |overflows, source| overflows & !source.is_in(exact))
        .select(result - 1, result)
}

pub fn add(x: In) -> V {
    x.fadd(x.a, x.b)
}

pub fn sub(x: In) -> V {
    if x.round == Round::NearestEven { x.a.binary(Op::FSubPassing, x.b) } else { x.fadd(x.a, x.b.fneg()) }
}

pub fn mul(x: In) -> V {
    x.fmul(x.a, x.b)
}

pub fn fma(x: In) -> V {
    x.rounded(Op::FmaPassing, Op::FmaRounded, &[x.a, x.b, x.c])
}

/// The product is rounded, and flushed if it is subnormal, before the addition.
pub fn mad(x: In) -> V {
    x.fadd(mul(x).unary(Op::FlushSubnormal), x.c)
}

/// Direct3D 9's rule for a product: zero times anything is +0.
pub fn zero_wins(x: In) -> In {
    let is_zero = x.a.fcmp(FloatCmp::EQUAL, 0) | x.b.fcmp(FloatCmp::EQUAL, 0);
    In { a: is_zero.select(x.a.like(0), x.a), b: is_zero.select(x.b.like(0), x.b), ..x }
}

/// The product for Direct3D 9's lighting, or the lowest float if an input says that there is no light.
pub fn lighting_product(x: In) -> V {
    let lowest = x.a.float(f32::MIN.into());
    (x.b.fcmp(FloatCmp::GREATER, lowest) & x.c.fcmp(FloatCmp::GREATER, 0)).select(mul(zero_wins(x)), lowest)
}

pub fn extreme(x: In) -> V {
    x.extreme(x.op, x.a, x.b)
}

pub fn extreme_of_three(x: In) -> V {
    x.extreme(x.op, extreme(x), x.c)
}

/// A minimum and then a maximum, or the other way round.
pub fn then_opposite(x: In) -> V {
    let opposite = match x.op {
        Op::FMin => Op::FMax,
        Op::FMax => Op::FMin,
        Op::FMinimum => Op::FMaximum,
        _ => Op::FMinimum,
    };
    x.extreme(opposite, extreme(x), x.c)
}

/// The middle one of three, where -0 is below +0. With a NaN among them, the least.
pub fn median(x: In) -> V {
    let In { a, b, c, .. } = x;
    let middle = a.binary(Op::FMax, b).binary(Op::FMin, c).binary(Op::FMax, a.binary(Op::FMin, b));
    (a.fcmp(FloatCmp::UNORDERED, b) | c.is_nan()).select(extreme_of_three(In { op: Op::FMin, ..x }), middle)
}

/// Never reaches one, even where the subtraction would round up to it.
pub fn fraction(x: In) -> V {
    let fraction = sub(In { b: x.a.unary(Op::FRound(Round::Down)), ..x });
    fraction.binary(Op::FMinimum, x.a.float(1.0) - 1)
}

pub fn ldexp(x: In) -> V {
    let exponent = x.b.to_signed(Ty::I32);
    let most = match x.result {
        Ty::I16 => 14,
        Ty::I32 => 126,
        _ => 1022,
    };
    if let Some(power) = exponent.as_constant().map(|bits| bits as i32).filter(|power| (-most..=most).contains(power)) {
        return x.fmul(x.a, x.a.float(power_of_two(power)));
    }
    if x.round == Round::NearestEven {
        return x.a.binary(Op::Ldexp, exponent);
    }
    let (ty, round) = (x.result, x.round);
    x.a.routine("ldexp", &[exponent], ty, move |[a, exponent, ..]| {
        super::divide::scaled_fma([to_f64(ty, a), 1.0, -0.0], exponent as i32, ty, round)
    })
}

/// A fraction from a half up to one, and the power of two that goes with it. Zero, infinity and NaN have power zero.
fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let boost = if value.is_subnormal() { 64 } else { 0 };
    let bits = (value * power_of_two(boost)).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - boost)
}

pub fn frexp_fraction(x: In) -> V {
    let ty = x.result;
    x.a.routine("frexp_fraction", &[], ty, move |[a, ..]| from_f64(ty, frexp(to_f64(ty, a)).0))
}

pub fn frexp_exponent(x: In) -> V {
    let ty = x.a.ty();
    x.a.routine("frexp_exponent", &[], x.result, move |[a, ..]| frexp(to_f64(ty, a)).1 as u64)
}

pub fn reciprocal(x: In) -> V {
    x.a.float(1.0).binary(Op::FDiv, x.a)
}

/// The function that an instruction gives to within an ulp, if it is one of those.
pub fn approximated(mnemonic: &str) -> Option<fn(f64) -> f64> {
    mnemonic.split('_').find_map(|word| -> Option<fn(f64) -> f64> {
        match word {
            "rcp" => Some(f64::recip),
            "rsq" => Some(pxfm::f_rsqrt),
            "sqrt" => Some(f64::sqrt),
            "exp" if !mnemonic.contains("frexp") => Some(pxfm::f_exp2),
            "log" => Some(pxfm::f_log2),
            _ => None,
        }
    })
}

/// A correctly rounded function, given in single and in double precision.
fn elementary<'a>(x: In<'a>, name: &'static str, single: fn(f32) -> f32, double: fn(f64) -> f64) -> V<'a> {
    let ty = x.result;
    x.a.routine(name, &[], ty, move |[a, ..]| match ty {
        Ty::I32 => from_f64(ty, single(f32::from_bits(a as u32)).into()),
        _ => from_f64(ty, double(to_f64(ty, a))),
    })
}

pub fn reciprocal_sqrt(x: In) -> V {
    elementary(x, "rsqrt", pxfm::f_rsqrtf, pxfm::f_rsqrt)
}

pub fn exp2(x: In) -> V {
    elementary(x, "exp2", pxfm::f_exp2f, pxfm::f_exp2)
}

pub fn log2(x: In) -> V {
    elementary(x, "log2", pxfm::f_log2f, pxfm::f_log2)
}

pub fn tanh(x: In) -> V {
    elementary(x, "tanh", pxfm::f_tanhf, pxfm::f_tanh)
}

/// The angle is in turns. Whole ones are taken off first, so that doubling cannot overflow.
pub fn sine(x: In) -> V {
    elementary(x, "sin_turns", |a| pxfm::f_sinpif(a % 1.0 * 2.0), |a| pxfm::f_sinpi(a % 1.0 * 2.0))
}

pub fn cosine(x: In) -> V {
    elementary(x, "cos_turns", |a| pxfm::f_cospif(a % 1.0 * 2.0), |a| pxfm::f_cospi(a % 1.0 * 2.0))
}

/// The first 1201 bits of the fraction of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// The 53 bits of 2/π that are segment `b` for the range reduction of `a`, at their true weight. For the largest
/// arguments they are scaled up by 2^128, so as not to underflow.
pub fn two_over_pi_segment(x: In) -> V {
    x.a.routine("two_over_pi_segment", &[x.b], Ty::I64, |[a, segment, ..]| {
        let exponent = a >> 52 & 0x7ff;
        let skipped = (segment & 31) * 53 + exponent.saturating_sub(1077);
        let word = |index: u64| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
        let bits = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64) >> 75;
        let scale = if exponent >= 1968 { 128 } else { 0 } - 53 - skipped as i32;
        super::divide::scaled_fma([bits as f64, 1.0, 0.0], scale, Ty::I64, Round::NearestEven)
    })
}

/// The face of a cube map that the direction `(a, b, c)` hits, the two coordinates on it, and twice the major axis.
pub fn cube(In { a: x, b: y, c: z, .. }: In) -> [V; 4] {
    let at_least = FloatCmp::GREATER | FloatCmp::EQUAL;
    let is_z = z.fabs().fcmp(at_least, x.fabs()) & z.fabs().fcmp(at_least, y.fabs());
    let is_y = y.fabs().fcmp(at_least, x.fabs());
    let by_axis = |[for_x, for_y, for_z]: [_; 3]| is_z.select(for_z, is_y.select(for_y, for_x));
    let major = by_axis([x, y, z]);
    let by_sign = |positive, negative| major.fcmp(FloatCmp::LESS, 0).select(by_axis(negative), by_axis(positive));
    [
        by_sign([0.0, 2.0, 4.0].map(|face| x.float(face)), [1.0, 3.0, 5.0].map(|face| x.float(face))),
        by_sign([z.fneg(), x, x], [z, x, x.fneg()]),
        by_sign([y.fneg(), z, y.fneg()], [y.fneg(), z.fneg(), y.fneg()]),
        major.binary(Op::FAdd, major),
    ]
}
