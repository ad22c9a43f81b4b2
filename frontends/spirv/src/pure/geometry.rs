//! Functions of whole vectors.

use smallvec::smallvec;
use wavecheck_ir::{Builder, Op, RemarkKind, Routine, Ty, Value};

use super::composite::regroup;
use super::each::{routine, sign_extend, wrap};
use super::{Call, Leaves, Operand, maths};
use crate::error::{Result, malformed};
use crate::float::Format;
use crate::types::Scalar;

/// The format that the result and the operands share. All these functions may round as an implementation likes.
fn shared_format(b: &mut Builder, call: &Call) -> Result<Format> {
    let scalar = call.result.scalar()?;
    for operand in call.operands {
        if operand.ty.scalar()? != scalar || operand.leaves.len() != call.operands[0].leaves.len() {
            return Err(malformed!("its operands and its result do not match"));
        }
    }
    b.remark(RemarkKind::MayVary, call.name);
    scalar.format().ok_or_else(|| malformed!("it takes floats"))
}

pub fn dot(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([x, y], format) = (call.exactly()?, shared_format(b, call)?);
    let products: Vec<Value> = x.leaves.iter().zip(&y.leaves).map(|(&x, &y)| format.op(b, Op::FMul, &[x, y])).collect();
    Ok(products.into_iter().reduce(|sum, product| format.op(b, Op::FAdd, &[sum, product])).into_iter().collect())
}

pub fn cross(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([x, y], format) = (call.exactly()?, shared_format(b, call)?);
    let (x, y) = (&x.leaves, &y.leaves);
    if !(3..=4).contains(&x.len()) {
        return Err(malformed!("it takes vectors of 3 or 4 components"));
    }
    let component = |index: usize| {
        let (next, last) = ((index + 1) % 3, (index + 2) % 3);
        let products = [[x[next], y[last]], [x[last], y[next]]].map(|factors| format.op(b, Op::FMul, &factors));
        if index == 3 { format.constant(b, 0.0) } else { format.op(b, Op::FSub, &products) }
    };
    Ok((0..x.len()).map(component).collect())
}

/// `function` of a point of up to four components.
fn of_point(
    b: &mut Builder,
    call: &Call,
    format: Format,
    point: &[Value],
    function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
) -> Result<Value> {
    let count = point.len();
    if count > 4 {
        return Err(malformed!("it takes up to 4 components"));
    }
    let on_bits = move |args: [u64; 4]| format.encode(function(&args.map(|bits| format.decode(bits))[..count]));
    Ok(routine(b, Routine::new(call.name, format.ty(), on_bits), point))
}

pub fn length(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([point], format) = (call.exactly()?, shared_format(b, call)?);
    Ok(smallvec![of_point(b, call, format, &point.leaves, maths::length)?])
}

pub fn distance(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([to, from], format) = (call.exactly()?, shared_format(b, call)?);
    let step: Leaves = to.leaves.iter().zip(&from.leaves).map(|(&x, &y)| format.op(b, Op::FSub, &[x, y])).collect();
    Ok(smallvec![of_point(b, call, format, &step, maths::length)?])
}

pub fn normalize(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([point], format) = (call.exactly()?, shared_format(b, call)?);
    let component = |index| of_point(b, call, format, &point.leaves, move |point| maths::direction(point, index));
    (0..point.leaves.len()).map(component).collect()
}

/// The dot products of SPV_KHR_integer_dot_product. A third operand is an accumulator, which is added with saturation.
pub fn integer_dot(b: &mut Builder, call: &Call, signed: [bool; 2]) -> Result<Leaves> {
    let ([x, y, accumulator @ ..], Scalar::Int(bits)) = (call.operands, call.result.scalar()?) else {
        return Err(malformed!("it takes two vectors and gives an integer"));
    };
    let mut components = |operand: &Operand, signed: bool| {
        let (leaves, bits) = match (operand.ty.scalar()?, call.literals) {
            (Scalar::Int(32), [_packed]) => (regroup(b, &[operand.single()?], 32, Scalar::Int(8)), 8),
            (Scalar::Int(bits), []) if operand.leaves.len() > 1 => (operand.leaves.clone(), bits),
            _ => return Err(malformed!("an operand is neither a vector of integers nor a packed one")),
        };
        let widen = |leaf| {
            let wide = b.resize(leaf, Ty::I64);
            if signed { sign_extend(b, wide, bits) } else { wide }
        };
        Ok(leaves.into_iter().map(widen).collect::<Leaves>())
    };
    let (x, y) = (components(x, signed[0])?, components(y, signed[1])?);
    if x.len() != y.len() {
        return Err(malformed!("its vectors differ in length"));
    }
    let zero = b.i64(0);
    let mut sum = x.into_iter().zip(y).fold(zero, |sum, (x, y)| b.op(Op::MulAdd, &[x, y, sum]));
    if let [accumulator] = accumulator {
        let (accumulator, spare) = (b.resize(accumulator.integer()?, Ty::I64), u64::from(64 - bits));
        let aligned = [sum, accumulator].map(|term| b.op_imm(Op::Shl, term, spare));
        let saturated = b.op(if signed[0] { Op::SAddSat } else { Op::UAddSat }, &aligned);
        sum = b.op_imm(Op::LShr, saturated, spare);
    }
    let sum = b.resize(sum, Scalar::Int(bits).ty());
    Ok(smallvec![wrap(b, sum, bits)])
}
