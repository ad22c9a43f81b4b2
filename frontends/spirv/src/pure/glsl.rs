//! The pure functions of GLSL.std.450. Most are OpenCL's under another name.

use smallvec::smallvec;
use spirv::{GlslStd450Op as Gl, OpenclStd100Op as Cl};
use wavecheck_ir::{Builder, FloatCmp, Op, Round, Routine, Ty, Value};

use super::Meaning::{self, Each as E, Pair, Whole};
use super::each::routine;
use super::opencl::{exponent, opencl};
use super::{Call, Leaves, composite, matrix};
use crate::error::{Result, malformed};
use crate::float::Format;
use crate::texel::TexelFormat;
use crate::types::Scalar;

/// `Modf` and `Frexp`, which store through a pointer, are not among them.
pub fn glsl(function: Gl) -> Option<Meaning> {
    Some(match function {
        // Which way a half goes is the implementation's choice.
        Gl::Round => E("f:f", |c| c.may_vary().float(Op::FRound(Round::NearestEven))),
        Gl::SSign => E("i:i", |c| c.on_signed(|[x, ..], _| x.signum())),
        Gl::Fract => E("f:f", |c| c.on_reals(|[x, ..]| x - x.floor())),
        Gl::FMix => E("f:fff", |c| c.may_vary().on_reals(|[x, y, a, _]| x * (1.0 - a) + y * a)),
        Gl::Determinant => Whole(matrix::determinant),
        Gl::MatrixInverse => Whole(matrix::inverse),
        Gl::ModfStruct => Pair([opencl(Cl::modf)?.componentwise()?, opencl(Cl::trunc)?.componentwise()?]),
        Gl::FrexpStruct => Pair([opencl(Cl::frexp)?.componentwise()?, ("I:f", exponent)]),
        Gl::FindILsb => {
            E("I:i", |c| c.on_unsigned(|[x, ..], _| if x == 0 { u128::MAX } else { x.trailing_zeros().into() }))
        }
        Gl::FindUMsb => E("I:i", |c| c.on_unsigned(|[x, ..], _| x.checked_ilog2().map_or(u128::MAX, u128::from))),
        Gl::FindSMsb => E("I:i", |c| c.on_signed(|[x, ..], _| x.max(!x).checked_ilog2().map_or(-1, i128::from))),
        Gl::PackSnorm4x8 => Whole(|b, call| pack(b, call, true, 4)),
        Gl::PackUnorm4x8 => Whole(|b, call| pack(b, call, false, 4)),
        Gl::PackSnorm2x16 => Whole(|b, call| pack(b, call, true, 2)),
        Gl::PackUnorm2x16 => Whole(|b, call| pack(b, call, false, 2)),
        Gl::UnpackSnorm4x8 => Whole(|b, call| unpack(b, call, true, 4)),
        Gl::UnpackUnorm4x8 => Whole(|b, call| unpack(b, call, false, 4)),
        Gl::UnpackSnorm2x16 => Whole(|b, call| unpack(b, call, true, 2)),
        Gl::UnpackUnorm2x16 => Whole(|b, call| unpack(b, call, false, 2)),
        Gl::PackHalf2x16 => Whole(|b, call| {
            let halves: Leaves =
                singles(call, 2)?.iter().map(|&x| Format::F32.convert(b, x, Format::F16, Round::NearestEven)).collect();
            Ok(composite::regroup(b, &halves, 16, Scalar::Int(32)))
        }),
        Gl::UnpackHalf2x16 => Whole(|b, call| {
            let halves = composite::regroup(b, &[word(call)?], 32, Scalar::Int(16));
            Ok(halves.into_iter().map(|half| Format::F16.convert(b, half, Format::F32, Round::NearestEven)).collect())
        }),
        Gl::PackDouble2x32 | Gl::UnpackDouble2x32 => Whole(composite::bitcast),
        Gl::FaceForward => Whole(face_forward),
        Gl::Reflect => Whole(reflect),
        Gl::Refract => Whole(refract),
        _ => return opencl(namesake(function)?),
    })
}

fn namesake(function: Gl) -> Option<Cl> {
    Some(match function {
        Gl::RoundEven => Cl::rint,
        Gl::Trunc => Cl::trunc,
        Gl::FAbs => Cl::fabs,
        Gl::SAbs => Cl::s_abs,
        Gl::FSign => Cl::sign,
        Gl::Floor => Cl::floor,
        Gl::Ceil => Cl::ceil,
        Gl::Radians => Cl::radians,
        Gl::Degrees => Cl::degrees,
        Gl::Sin => Cl::sin,
        Gl::Cos => Cl::cos,
        Gl::Tan => Cl::tan,
        Gl::Asin => Cl::asin,
        Gl::Acos => Cl::acos,
        Gl::Atan => Cl::atan,
        Gl::Sinh => Cl::sinh,
        Gl::Cosh => Cl::cosh,
        Gl::Tanh => Cl::tanh,
        Gl::Asinh => Cl::asinh,
        Gl::Acosh => Cl::acosh,
        Gl::Atanh => Cl::atanh,
        Gl::Atan2 => Cl::atan2,
        Gl::Pow => Cl::pow,
        Gl::Exp => Cl::exp,
        Gl::Log => Cl::log,
        Gl::Exp2 => Cl::exp2,
        Gl::Log2 => Cl::log2,
        // Vulkan promises no more of these two than OpenCL does of its loose forms.
        Gl::Sqrt => Cl::native_sqrt,
        Gl::Fma => Cl::mad,
        Gl::InverseSqrt => Cl::rsqrt,
        Gl::FMin | Gl::NMin => Cl::fmin,
        Gl::FMax | Gl::NMax => Cl::fmax,
        Gl::FClamp | Gl::NClamp => Cl::fclamp,
        Gl::UMin => Cl::u_min,
        Gl::SMin => Cl::s_min,
        Gl::UMax => Cl::u_max,
        Gl::SMax => Cl::s_max,
        Gl::UClamp => Cl::u_clamp,
        Gl::SClamp => Cl::s_clamp,
        Gl::Step => Cl::step,
        Gl::SmoothStep => Cl::smoothstep,
        Gl::Ldexp => Cl::ldexp,
        Gl::Length => Cl::length,
        Gl::Distance => Cl::distance,
        Gl::Cross => Cl::cross,
        Gl::Normalize => Cl::normalize,
        _ => return None,
    })
}

fn singles<'a>(call: &Call<'a>, count: usize) -> Result<&'a [Value]> {
    let [vector] = call.exactly()?;
    match vector.ty.scalar()? == Scalar::Float(Format::F32) && vector.leaves.len() == count {
        true => Ok(&vector.leaves),
        false => Err(malformed!("it takes {count} single floats")),
    }
}

fn word(call: &Call) -> Result<Value> {
    let [word] = call.exactly()?;
    if word.ty.scalar()? == Scalar::Int(32) { word.single() } else { Err(malformed!("it takes a 32-bit integer")) }
}

fn pack(b: &mut Builder, call: &Call, is_signed: bool, count: usize) -> Result<Leaves> {
    let format = TexelFormat::packed(is_signed, count);
    let packed = move |args: [u64; 4]| (0..count).map(|at| format.encode(args[at], at, Some(Format::F32)) as u64).sum();
    Ok(smallvec![routine(b, Routine::new(call.name, Ty::I32, packed), singles(call, count)?)])
}

fn unpack(b: &mut Builder, call: &Call, is_signed: bool, count: usize) -> Result<Leaves> {
    let (format, word) = (TexelFormat::packed(is_signed, count), word(call)?);
    let component =
        |at| Routine::new(call.name, Ty::I32, move |[word, ..]| format.decode(word.into(), at, Some(Format::F32)));
    Ok((0..count).map(|at| routine(b, component(at), &[word])).collect())
}

/// The operands in double precision, of which the first `vectors` must have the result's length.
fn doubles<const N: usize>(b: &mut Builder, call: &Call, vectors: usize) -> Result<([Leaves; N], Format)> {
    let operands = call.exactly::<N>()?;
    let format = matrix::float_format(b, &Call { operands: &operands[..vectors], ..*call })?;
    let mut wide = std::array::from_fn(|_| Leaves::new());
    for (index, operand) in operands.iter().enumerate() {
        let length = if index < vectors { call.result.leaf_count } else { 1 };
        let own = operand.ty.scalar()?.format().filter(|_| operand.ty.leaf_count == length);
        let own = own.ok_or_else(|| malformed!("operand {} has the wrong type", index + 1))?;
        wide[index] = operand.leaves.iter().map(|&x| own.convert(b, x, Format::F64, Round::NearestEven)).collect();
    }
    Ok((wide, format))
}

fn dot(b: &mut Builder, x: &[Value], y: &[Value]) -> Value {
    let zero = b.i64(0);
    x.iter().zip(y).fold(zero, |sum, (&x, &y)| b.op(Op::Fma, &[x, y, sum]))
}

fn narrowed(b: &mut Builder, values: Leaves, format: Format) -> Leaves {
    values.into_iter().map(|value| Format::F64.convert(b, value, format, Round::NearestEven)).collect()
}

fn face_forward(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([_, incident, reference], _) = doubles(b, call, 3)?;
    let (cosine, zero) = (dot(b, &reference, &incident), b.i64(0));
    let is_facing = b.fcmp(FloatCmp::LESS, cosine, zero);
    let component = |&normal: &Value| {
        let flipped = b.fneg(normal);
        b.select(is_facing, normal, flipped)
    };
    Ok(call.operands[0].leaves.iter().map(component).collect())
}

/// `I - 2 * dot(N, I) * N`
fn reflect(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([incident, normal], format) = doubles(b, call, 2)?;
    let (cosine, minus_two) = (dot(b, &normal, &incident), Format::F64.constant(b, -2.0));
    let scale = b.op(Op::FMul, &[cosine, minus_two]);
    let values = incident.iter().zip(normal).map(|(&i, n)| b.op(Op::Fma, &[scale, n, i])).collect();
    Ok(narrowed(b, values, format))
}

fn refract(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([incident, normal, eta], format) = doubles(b, call, 2)?;
    let cosine = dot(b, &normal, &incident);
    let component = Routine::new(call.name, Ty::I64, |args| {
        let [cosine, eta, incident, normal] = args.map(f64::from_bits);
        let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
        Format::F64.encode(if k < 0.0 { 0.0 } else { eta * incident - (eta * cosine + k.sqrt()) * normal })
    });
    let values =
        incident.iter().zip(normal).map(|(&i, n)| routine(b, component.clone(), &[cosine, eta[0], i, n])).collect();
    Ok(narrowed(b, values, format))
}
