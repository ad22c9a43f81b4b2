//! The pure functions of OpenCL.std.

use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use spirv::OpenclStd100Op as Cl;
use wavecheck_ir::{FloatCmp, IntCmp, Op, Round, Ty, Value};

use super::Meaning::{self, Each as E, Whole};
use super::core::high_half;
use super::each::{Each, or_garbage, sign_extend, wrap};
use super::{composite, geometry, maths};
use crate::float::Format;

/// A function that pxfm rounds correctly in single and in double precision. `$edge` gives the results at which pxfm
/// departs from OpenCL C.
macro_rules! rounded {
    ($single:ident, $double:ident) => {
        rounded!($single, $double, |_| None)
    };
    ($single:ident, $double:ident, $edge:expr) => {
        E("f:f", |c| {
            const EDGE: fn(f64) -> Option<f64> = $edge;
            match c.may_vary().format() {
                Format::F32 => c.on_reals(|[x, ..]| EDGE(x).unwrap_or_else(|| pxfm::$single(x as f32).into())),
                _ => c.on_reals(|[x, ..]| EDGE(x).unwrap_or_else(|| pxfm::$double(x))),
            }
        })
    };
}

/// The same for the angle of a point. pxfm loses the sign of one that underflows.
macro_rules! angle {
    ($single:ident, $double:ident) => {
        E("f:ff", |c| match c.may_vary().format() {
            Format::F32 => c.on_reals(|[y, x, ..]| f64::from(pxfm::$single(y as f32, x as f32)).copysign(y)),
            _ => c.on_reals(|[y, x, ..]| pxfm::$double(y, x).copysign(y)),
        })
    };
}

/// For a function that also stores a second result, the meaning leaves out the pointer.
pub fn opencl(function: Cl) -> Option<Meaning> {
    Some(match function {
        Cl::acos => rounded!(f_acosf, f_acos),
        Cl::acosh => rounded!(f_acoshf, f_acosh),
        Cl::acospi => rounded!(f_acospif, f_acospi),
        Cl::asin => rounded!(f_asinf, f_asin),
        Cl::asinh => rounded!(f_asinhf, f_asinh),
        Cl::asinpi => rounded!(f_asinpif, f_asinpi),
        Cl::atan => rounded!(f_atanf, f_atan),
        Cl::atan2 => angle!(f_atan2f, f_atan2),
        Cl::atan2pi => angle!(f_atan2pif, f_atan2pi),
        Cl::atanh => rounded!(f_atanhf, f_atanh),
        Cl::atanpi => rounded!(f_atanpif, f_atanpi),
        Cl::cbrt => rounded!(f_cbrtf, f_cbrt),
        Cl::cos | Cl::half_cos | Cl::native_cos => rounded!(f_cosf, f_cos),
        Cl::cosh => rounded!(f_coshf, f_cosh),
        Cl::cospi => rounded!(f_cospif, f_cospi, |x| (x.abs() % 1.0 == 0.5).then_some(0.0)),
        Cl::erf => rounded!(f_erff, f_erf),
        Cl::erfc => rounded!(f_erfcf, f_erfc),
        Cl::exp | Cl::half_exp | Cl::native_exp => rounded!(f_expf, f_exp),
        Cl::exp2 | Cl::half_exp2 | Cl::native_exp2 => rounded!(f_exp2f, f_exp2),
        Cl::exp10 | Cl::half_exp10 | Cl::native_exp10 => rounded!(f_exp10f, f_exp10),
        Cl::expm1 => rounded!(f_expm1f, f_expm1),
        Cl::hypot => E("f:ff", |c| c.may_vary().on_reals(|[x, y, ..]| maths::hypot(x, y))),
        Cl::lgamma | Cl::lgamma_r => rounded!(f_lgammaf, f_lgamma, |x| (x > 1e290).then(|| libm::lgamma(x))),
        Cl::log | Cl::half_log | Cl::native_log => rounded!(f_logf, f_log),
        Cl::log2 | Cl::half_log2 | Cl::native_log2 => rounded!(f_log2f, f_log2),
        Cl::log10 | Cl::half_log10 | Cl::native_log10 => rounded!(f_log10f, f_log10),
        Cl::log1p => rounded!(f_log1pf, f_log1p),
        Cl::pow => E("f:ff", |c| match c.may_vary().format() {
            Format::F32 => c.on_reals(|[x, y, ..]| maths::pow_single(x, y)),
            _ => c.on_reals(|[x, y, ..]| maths::pow(x, y)),
        }),
        Cl::rsqrt | Cl::half_rsqrt | Cl::native_rsqrt => rounded!(f_rsqrtf, f_rsqrt),
        Cl::sin | Cl::half_sin | Cl::native_sin | Cl::sincos => rounded!(f_sinf, f_sin),
        Cl::sinh => rounded!(f_sinhf, f_sinh, |x| (x == 0.0).then_some(x)),
        Cl::sinpi => rounded!(f_sinpif, f_sinpi),
        Cl::tan | Cl::half_tan | Cl::native_tan => rounded!(f_tanf, f_tan),
        Cl::tanh => rounded!(f_tanhf, f_tanh),
        Cl::tanpi => rounded!(f_tanpif, f_tanpi, maths::tanpi_at_halves),
        Cl::tgamma => rounded!(f_tgammaf, f_tgamma, |x| (x == 0.0 || x < -190.0).then(|| libm::tgamma(x))),
        Cl::pown => E("f:fI", |c| c.may_vary().on_reals(|[x, n, ..]| maths::pow(x, n))),
        Cl::powr | Cl::half_powr | Cl::native_powr => {
            E("f:ff", |c| c.may_vary().on_reals(|[x, y, ..]| maths::powr(x, y)))
        }
        Cl::rootn => E("f:fI", |c| c.may_vary().on_reals(|[x, n, ..]| maths::rootn(x, n))),
        Cl::half_divide | Cl::native_divide => E("f:ff", |c| c.may_vary().float(Op::FDiv)),
        Cl::half_recip | Cl::native_recip => E("f:f", |c| c.may_vary().on_reals(|[x, ..]| 1.0 / x)),
        Cl::half_sqrt | Cl::native_sqrt => E("f:f", |c| c.may_vary().float(Op::Sqrt)),
        Cl::mad => E("f:fff", |c| c.may_vary().float(Op::Fma)),
        Cl::degrees => E("f:f", |c| c.may_vary().on_reals(|[x, ..]| x.to_degrees())),
        Cl::radians => E("f:f", |c| c.may_vary().on_reals(|[x, ..]| x.to_radians())),
        Cl::mix => E("f:fff", |c| c.may_vary().on_reals(|[x, y, a, _]| x + (y - x) * a)),
        Cl::smoothstep => E("f:fff", |c| c.may_vary().on_reals(|[low, high, x, _]| maths::smoothstep(low, high, x))),
        Cl::cross => Whole(geometry::cross),
        Cl::distance | Cl::fast_distance => Whole(geometry::distance),
        Cl::length | Cl::fast_length => Whole(geometry::length),
        Cl::normalize | Cl::fast_normalize => Whole(geometry::normalize),

        Cl::ceil => E("f:f", |c| c.float(Op::FRound(Round::Up))),
        Cl::floor => E("f:f", |c| c.float(Op::FRound(Round::Down))),
        Cl::rint => E("f:f", |c| c.float(Op::FRound(Round::NearestEven))),
        Cl::round => E("f:f", |c| c.float(Op::FRound(Round::NearestAway))),
        Cl::trunc => E("f:f", |c| c.float(Op::FRound(Round::TowardZero))),
        Cl::copysign => E("f:ff", |c| {
            let (size, sign) = (c.b.fabs(c.args[0]), c.b.op_imm(Op::And, c.args[1], c.result.ty().sign_bit()));
            c.b.or(size, sign)
        }),
        Cl::fabs => E("f:f", |c| c.b.fabs(c.args[0])),
        Cl::fclamp => E("f:fff", |c| {
            let ([x, low, high, _], format) = (c.args, c.format());
            let raised = format.op(c.b, Op::FMax, &[x, low]);
            let (clamped, crossed) = (format.op(c.b, Op::FMin, &[raised, high]), Op::FCmp(FloatCmp::GREATER));
            let crossed = format.op(c.b, crossed, &[low, high]);
            let defined = c.b.not(crossed);
            or_garbage(c.b, defined, clamped)
        }),
        Cl::fdim => E("f:ff", |c| c.on_reals(|[x, y, ..]| maths::fdim(x, y))),
        Cl::fma => E("f:fff", |c| c.float(Op::Fma)),
        Cl::fmax => E("f:ff", |c| c.float(Op::FMax)),
        Cl::fmin => E("f:ff", |c| c.float(Op::FMin)),
        Cl::fmax_common => E("f:ff", |c| second_if(c, FloatCmp::LESS)),
        Cl::fmin_common => E("f:ff", |c| second_if(c, FloatCmp::GREATER)),
        Cl::fmod => E("f:ff", |c| c.on_reals(|[x, y, ..]| libm::fmod(x, y))),
        Cl::fract => E("f:f", |c| {
            let below_one = c.format().decode(c.format().encode(1.0) - 1);
            c.on_reals(move |[x, ..]| maths::fract(x, below_one))
        }),
        Cl::frexp => E("f:f", |c| c.on_reals(|[x, ..]| libm::frexp(x).0)),
        Cl::ilogb => E("I:f", |c| c.on_reals(|[x, ..]| maths::ilogb(x))),
        Cl::ldexp => E("f:fI", |c| {
            let exponent = sign_extend(c.b, c.args[1], c.types[1].bits());
            let wide = c.b.resize_signed(exponent, Ty::I64);
            let raised = c.b.op_imm(Op::SMax, wide, i32::MIN as u64);
            let clamped = c.b.op_imm(Op::SMin, raised, i32::MAX as u64);
            c.args[1] = c.b.low(clamped);
            c.float(Op::Ldexp)
        }),
        Cl::logb => E("f:f", |c| c.on_reals(|[x, ..]| maths::logb(x))),
        Cl::maxmag => E("f:ff", |c| c.on_reals(|[x, y, ..]| maths::maxmag(x, y))),
        Cl::minmag => E("f:ff", |c| c.on_reals(|[x, y, ..]| maths::minmag(x, y))),
        Cl::modf => E("f:f", |c| c.on_reals(|[x, ..]| libm::modf(x).0)),
        Cl::nan => E("F:I", |c| c.on_reals(|_| f64::NAN)),
        Cl::nextafter => E("f:ff", next_after),
        Cl::remainder | Cl::remquo => E("f:ff", |c| c.on_reals(|[x, y, ..]| libm::remainder(x, y))),
        Cl::sign => E("f:f", |c| c.on_reals(|[x, ..]| maths::sign(x))),
        Cl::sqrt => E("f:f", |c| c.float(Op::Sqrt)),
        Cl::step => E("f:ff", |c| c.on_reals(|[edge, x, ..]| if x < edge { 0.0 } else { 1.0 })),

        Cl::s_abs => E("i:i", |c| c.signed().op(Op::Abs)),
        Cl::u_abs => E("i:i", |c| c.args[0]),
        Cl::s_abs_diff => E("i:ii", |c| c.on_signed(|[x, y, ..], _| (x - y).abs())),
        Cl::u_abs_diff => E("i:ii", |c| c.on_unsigned(|[x, y, ..], _| x.abs_diff(y))),
        Cl::s_add_sat => E("i:ii", |c| saturating(c, Op::SAddSat)),
        Cl::u_add_sat => E("i:ii", |c| saturating(c, Op::UAddSat)),
        Cl::s_sub_sat => E("i:ii", |c| saturating(c, Op::SSubSat)),
        Cl::u_sub_sat => E("i:ii", |c| saturating(c, Op::USubSat)),
        Cl::s_hadd => E("i:ii", |c| c.on_signed(|[x, y, ..], _| (x + y) >> 1)),
        Cl::u_hadd => E("i:ii", |c| c.on_unsigned(|[x, y, ..], _| (x + y) >> 1)),
        Cl::s_rhadd => E("i:ii", |c| c.on_signed(|[x, y, ..], _| (x + y + 1) >> 1)),
        Cl::u_rhadd => E("i:ii", |c| c.on_unsigned(|[x, y, ..], _| (x + y + 1) >> 1)),
        Cl::s_clamp => E("i:iii", |c| clamp(c.signed(), Op::SMax, Op::SMin, IntCmp::SLe)),
        Cl::u_clamp => E("i:iii", |c| clamp(c, Op::UMax, Op::UMin, IntCmp::ULe)),
        Cl::s_max => E("i:ii", |c| c.signed().op(Op::SMax)),
        Cl::u_max => E("i:ii", |c| c.op(Op::UMax)),
        Cl::s_min => E("i:ii", |c| c.signed().op(Op::SMin)),
        Cl::u_min => E("i:ii", |c| c.op(Op::UMin)),
        Cl::s_mul_hi => E("i:ii", |c| high_half(c.signed(), Op::SMulHi)),
        Cl::u_mul_hi => E("i:ii", |c| high_half(c, Op::UMulHi)),
        Cl::s_mad_hi => E("i:iii", |c| c.on_signed(|[x, y, z, _], bits| ((x * y) >> bits) + z)),
        Cl::u_mad_hi => E("i:iii", |c| c.on_unsigned(|[x, y, z, _], bits| ((x * y) >> bits) + z)),
        Cl::s_mad_sat => E("i:iii", |c| c.on_signed(|[x, y, z, _], bits| clamp_signed(x * y + z, bits))),
        Cl::u_mad_sat => E("i:iii", |c| c.on_unsigned(|[x, y, z, _], bits| (x * y + z).min((1 << bits) - 1))),
        Cl::s_mul24 => E("i:ii", |c| low_24_bits(c, sign_extend).op(Op::Mul)),
        Cl::u_mul24 => E("i:ii", |c| low_24_bits(c, wrap).op(Op::Mul)),
        Cl::s_mad24 => E("i:iii", |c| low_24_bits(c, sign_extend).op(Op::MulAdd)),
        Cl::u_mad24 => E("i:iii", |c| low_24_bits(c, wrap).op(Op::MulAdd)),
        Cl::clz => E("i:i", leading_zeros),
        Cl::ctz => E("i:i", trailing_zeros),
        Cl::popcount => E("i:i", |c| c.op(Op::CountOnes)),
        Cl::rotate => E("i:ii", |c| match c.result.spare_bits() {
            0 => {
                c.args[1] = c.b.resize(c.args[1], Ty::I32);
                c.op(Op::RotateLeft)
            }
            _ => c.on_unsigned(|[x, count, ..], bits| (x << bits | x) << (count % u128::from(bits)) >> bits),
        }),
        Cl::s_upsample | Cl::u_upsample => E("I:ii", |c| c.on_unsigned(|[high, low, ..], bits| high << bits | low)),

        Cl::bitselect => E("a:aaa", |c| {
            let (kept, taken) = (c.b.and_not(c.args[0], c.args[2]), c.b.and(c.args[1], c.args[2]));
            c.b.or(kept, taken)
        }),
        // A scalar chooses by being non-zero, and a vector's component by its top bit.
        Cl::select => E("a:aaI", |c| {
            let holds = if c.call.result.part_count() == 0 { IntCmp::Ne } else { IntCmp::SLt };
            let condition = sign_extend(c.b, c.args[2], c.types[2].bits());
            let second = c.b.op_imm(Op::Cmp(holds), condition, 0);
            c.b.select(second, c.args[1], c.args[0])
        }),
        Cl::shuffle | Cl::shuffle2 => Whole(composite::permute),
        _ => return None,
    })
}

pub fn opencl_named(name: &str) -> Option<Cl> {
    Cl::from_u32(OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|grammar| grammar.opname == name)?.opcode.into())
}

/// What a function stores through its last operand.
pub fn opencl_second_result(function: Cl) -> Option<Meaning> {
    match function {
        Cl::fract => opencl(Cl::floor),
        Cl::modf => opencl(Cl::trunc),
        Cl::sincos => opencl(Cl::cos),
        Cl::frexp => Some(E("I:f", exponent)),
        Cl::lgamma_r => Some(E("I:f", |c| c.on_reals(|[x, ..]| maths::gamma_sign(x)))),
        Cl::remquo => Some(E("I:ff", |c| c.on_reals(|[x, y, ..]| maths::quotient_bits(x, y)))),
        _ => None,
    }
}

pub fn exponent(c: &mut Each) -> Value {
    c.on_reals(|[x, ..]| libm::frexp(x).1.into())
}

pub fn clamp_signed(value: i128, bits: u32) -> i128 {
    value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1)
}

pub fn leading_zeros(c: &mut Each) -> Value {
    let zeros = c.b.op(Op::LeadingZeros, &c.args[..1]);
    c.b.op_imm(Op::Sub, zeros, c.result.spare_bits())
}

pub fn trailing_zeros(c: &mut Each) -> Value {
    let stopped = c.b.op_imm(Op::Or, c.args[0], !(u64::MAX >> (64 - c.result.bits())));
    c.b.op(Op::TrailingZeros, &[stopped])
}

/// `max` and `min`, which are undefined for a NaN.
fn second_if(c: &mut Each, holds: FloatCmp) -> Value {
    let (second, unordered) = (c.float_compare(holds), c.float_compare(FloatCmp::UNORDERED));
    let (defined, chosen) = (c.b.not(unordered), c.b.select(second, c.args[1], c.args[0]));
    or_garbage(c.b, defined, chosen)
}

fn next_after(c: &mut Each) -> Value {
    let format = c.format();
    c.on_bits(format.ty(), move |[from, to, ..]| match (format.decode(from), format.decode(to)) {
        (x, y) if x.is_nan() || y.is_nan() => format.encode(f64::NAN),
        (x, y) if x == y => to,
        (0.0, _) => to & format.ty().sign_bit() | 1,
        (x, y) if (x < y) == (x > 0.0) => from + 1,
        _ => from - 1,
    })
}

/// An odd width saturates as its container does, once it stands in the container's top bits.
fn saturating(c: &mut Each, op: Op) -> Value {
    let spare = c.result.spare_bits();
    let aligned = [c.args[0], c.args[1]].map(|arg| c.b.op_imm(Op::Shl, arg, spare));
    let result = c.b.op(op, &aligned);
    c.b.op_imm(Op::LShr, result, spare)
}

/// Undefined if the bounds cross.
fn clamp(c: &mut Each, max: Op, min: Op, at_most: IntCmp) -> Value {
    let [x, low, high, _] = c.args;
    let raised = c.b.op(max, &[x, low]);
    let (defined, clamped) = (c.b.cmp(at_most, low, high), c.b.op(min, &[raised, high]));
    or_garbage(c.b, defined, clamped)
}

fn low_24_bits<'c, 'a, 'r>(
    c: &'c mut Each<'a, 'r>,
    extend: fn(&mut wavecheck_ir::Builder, Value, u32) -> Value,
) -> &'c mut Each<'a, 'r> {
    for factor in &mut c.args[..2] {
        *factor = extend(c.b, *factor, 24);
    }
    c
}
