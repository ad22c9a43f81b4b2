//! Integers of more than 64 bits. Here a number is its *limbs*: `I64`s from the lowest, with zeros above its width.

use rustc_apfloat::{Float, ieee};
use smallvec::smallvec;
use spirv::{Op as Spv, OpenclStd100Op as Cl};
use wavecheck_ir::{Builder, IntCmp, Op, Round, Routine, Ty, Value};

use super::Meaning::{self, Whole};
use super::composite::regroup;
use super::each::{or_garbage, routine, sign_extend, wrap};
use super::{Call, Leaves, Operand};
use crate::error::{Result, malformed, unsupported};
use crate::float::{Format, rounding};
use crate::types::{Kind, Scalar, Type};

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Unsigned,
    Signed,
}
use Sign::{Signed, Unsigned};

pub fn instruction(op: Spv) -> Option<Meaning> {
    Some(match op {
        Spv::IAdd => Whole(|b, call| binary(b, call, |b, x, y| chain(b, [Op::AddWithCarry, Op::CarryOut], x, y).0)),
        Spv::ISub => Whole(|b, call| binary(b, call, |b, x, y| subtract(b, x, y).0)),
        Spv::IMul => Whole(|b, call| binary(b, call, multiply)),
        Spv::SNegate => Whole(|b, call| unary(b, call, Signed, negate)),
        Spv::UDiv => Whole(|b, call| divide(b, call, Unsigned, u128::wrapping_div)),
        Spv::UMod => Whole(|b, call| divide(b, call, Unsigned, u128::wrapping_rem)),
        Spv::SDiv => Whole(|b, call| divide(b, call, Signed, |x, y| (x as i128).wrapping_div(y as i128) as u128)),
        Spv::SRem => Whole(|b, call| divide(b, call, Signed, |x, y| (x as i128).wrapping_rem(y as i128) as u128)),
        Spv::BitwiseAnd => Whole(|b, call| binary(b, call, |b, x, y| limbwise(b, Op::And, x, y))),
        Spv::BitwiseOr => Whole(|b, call| binary(b, call, |b, x, y| limbwise(b, Op::Or, x, y))),
        Spv::BitwiseXor => Whole(|b, call| binary(b, call, |b, x, y| limbwise(b, Op::Xor, x, y))),
        Spv::Not => Whole(|b, call| unary(b, call, Unsigned, |b, x| x.iter().map(|&limb| b.not(limb)).collect())),
        Spv::BitCount => Whole(|b, call| unary(b, call, Unsigned, count_ones)),
        Spv::ShiftLeftLogical => Whole(|b, call| shift(b, call, Op::Shl)),
        Spv::ShiftRightLogical => Whole(|b, call| shift(b, call, Op::LShr)),
        Spv::ShiftRightArithmetic => Whole(|b, call| shift(b, call, Op::AShr)),
        Spv::IEqual => Whole(|b, call| compare(b, call, Unsigned, [false, true, false])),
        Spv::INotEqual => Whole(|b, call| compare(b, call, Unsigned, [true, false, true])),
        Spv::ULessThan => Whole(|b, call| compare(b, call, Unsigned, [true, false, false])),
        Spv::ULessThanEqual => Whole(|b, call| compare(b, call, Unsigned, [true, true, false])),
        Spv::UGreaterThan => Whole(|b, call| compare(b, call, Unsigned, [false, false, true])),
        Spv::UGreaterThanEqual => Whole(|b, call| compare(b, call, Unsigned, [false, true, true])),
        Spv::SLessThan => Whole(|b, call| compare(b, call, Signed, [true, false, false])),
        Spv::SLessThanEqual => Whole(|b, call| compare(b, call, Signed, [true, true, false])),
        Spv::SGreaterThan => Whole(|b, call| compare(b, call, Signed, [false, false, true])),
        Spv::SGreaterThanEqual => Whole(|b, call| compare(b, call, Signed, [false, true, true])),
        Spv::UConvert => Whole(|b, call| unary(b, call, Unsigned, |_, x| x.into())),
        Spv::SConvert => Whole(|b, call| unary(b, call, Signed, |_, x| x.into())),
        Spv::ConvertUToF => Whole(|b, call| to_float(b, call, Unsigned)),
        Spv::ConvertSToF => Whole(|b, call| to_float(b, call, Signed)),
        Spv::ConvertFToU => Whole(|b, call| from_float(b, call, Unsigned)),
        Spv::ConvertFToS => Whole(|b, call| from_float(b, call, Signed)),
        Spv::Bitcast => Whole(bitcast),
        _ => return None,
    })
}

pub fn opencl(function: Cl) -> Option<Meaning> {
    Some(match function {
        Cl::s_min => Whole(|b, call| choose(b, call, Signed, [true, false, false])),
        Cl::u_min => Whole(|b, call| choose(b, call, Unsigned, [true, false, false])),
        Cl::s_max => Whole(|b, call| choose(b, call, Signed, [false, false, true])),
        Cl::u_max => Whole(|b, call| choose(b, call, Unsigned, [false, false, true])),
        Cl::popcount => Whole(|b, call| unary(b, call, Unsigned, count_ones)),
        Cl::clz => Whole(|b, call| count_zeros(b, call, Op::LeadingZeros)),
        Cl::ctz => Whole(|b, call| count_zeros(b, call, Op::TrailingZeros)),
        Cl::s_abs => Whole(|b, call| {
            unary(b, call, Signed, |b, x| {
                let (is_negative, negated) = (b.op_imm(Op::Cmp(IntCmp::SLt), x[x.len() - 1], 0), negate(b, x));
                select(b, is_negative, &negated, x)
            })
        }),
        _ => return None,
    })
}

fn width(ty: &Type) -> Result<u32> {
    match ty.kind {
        Kind::Wide(bits) | Kind::Scalar(Scalar::Int(bits)) => Ok(bits),
        _ => Err(malformed!("it takes and gives scalar integers")),
    }
}

/// An operand, extended to at least `count` limbs.
fn limbs(b: &mut Builder, operand: &Operand, sign: Sign, count: u64) -> Result<Leaves> {
    let top_bits = (width(operand.ty)? - 1) % 64 + 1;
    let mut limbs: Leaves = operand.leaves.iter().map(|&leaf| b.resize(leaf, Ty::I64)).collect();
    let (top, mut fill) = (limbs.len() - 1, b.i64(0));
    if sign == Signed {
        limbs[top] = sign_extend(b, limbs[top], top_bits);
        fill = b.op_imm(Op::AShr, limbs[top], 63);
    }
    limbs.resize(limbs.len().max(count as usize), fill);
    Ok(limbs)
}

/// The low bits of a number, as the call's result.
fn result(b: &mut Builder, call: &Call, limbs: &[Value]) -> Result<Leaves> {
    width(call.result)?;
    if call.decorations.saturated {
        return Err(unsupported!("a saturated conversion of an integer of more than 64 bits"));
    }
    let leaf = |(index, leaf): (usize, crate::types::Leaf)| {
        let limb = limbs.get(index).copied().unwrap_or(b.i64(0));
        let limb = b.resize(limb, leaf.scalar.ty());
        wrap(b, limb, leaf.scalar.bits())
    };
    Ok(call.result.leaves()?.into_iter().enumerate().map(leaf).collect())
}

/// The two operands, which have one width.
fn pair(b: &mut Builder, call: &Call, sign: Sign) -> Result<[Leaves; 2]> {
    let [x, y] = call.exactly()?;
    if width(x.ty)? != width(y.ty)? || x.leaves.len() < 2 {
        return Err(malformed!("its operands and its result do not match"));
    }
    Ok([limbs(b, x, sign, 0)?, limbs(b, y, sign, 0)?])
}

fn unary(b: &mut Builder, call: &Call, sign: Sign, function: fn(&mut Builder, &[Value]) -> Leaves) -> Result<Leaves> {
    let ([x], _) = (call.exactly()?, width(call.result)?);
    let x = limbs(b, x, sign, call.result.leaf_count)?;
    let answer = function(b, &x);
    result(b, call, &answer)
}

fn binary(b: &mut Builder, call: &Call, function: fn(&mut Builder, &[Value], &[Value]) -> Leaves) -> Result<Leaves> {
    let [x, y] = pair(b, call, Unsigned)?;
    let answer = function(b, &x, &y);
    result(b, call, &answer)
}

fn limbwise(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Leaves {
    x.iter().zip(y).map(|(&x, &y)| b.op(op, &[x, y])).collect()
}

fn select(b: &mut Builder, condition: Value, then: &[Value], otherwise: &[Value]) -> Leaves {
    then.iter().zip(otherwise).map(|(&then, &otherwise)| b.select(condition, then, otherwise)).collect()
}

/// A sum or a difference, and what is carried out of it.
fn chain(b: &mut Builder, [step, out]: [Op; 2], x: &[Value], y: &[Value]) -> (Leaves, Value) {
    let mut carry = b.bool(false);
    let limb = |(&x, &y): (&Value, &Value)| {
        let operands = [x, y, carry];
        carry = b.op(out, &operands);
        b.op(step, &operands)
    };
    (x.iter().zip(y).map(limb).collect(), carry)
}

fn subtract(b: &mut Builder, x: &[Value], y: &[Value]) -> (Leaves, Value) {
    chain(b, [Op::SubWithBorrow, Op::BorrowOut], x, y)
}

fn negate(b: &mut Builder, x: &[Value]) -> Leaves {
    let zero: Leaves = smallvec![b.i64(0); x.len()];
    subtract(b, &zero, x).0
}

fn multiply(b: &mut Builder, x: &[Value], y: &[Value]) -> Leaves {
    let mut sum: Leaves = smallvec![b.i64(0); x.len()];
    for (place, &factor) in y.iter().enumerate() {
        for (half, start) in [(Op::Mul, place), (Op::UMulHi, place + 1)] {
            let row: Leaves = x[..x.len() - start].iter().map(|&limb| b.op(half, &[limb, factor])).collect();
            let (upper, _) = chain(b, [Op::AddWithCarry, Op::CarryOut], &sum[start..], &row);
            sum[start..].copy_from_slice(&upper);
        }
    }
    sum
}

fn count_ones(b: &mut Builder, x: &[Value]) -> Leaves {
    let counts: Leaves = x.iter().map(|&limb| b.op(Op::CountOnes, &[limb])).collect();
    counts.into_iter().reduce(|sum, count| b.add(sum, count)).into_iter().collect()
}

fn count_zeros(b: &mut Builder, call: &Call, count: Op) -> Result<Leaves> {
    let [x] = call.exactly()?;
    let (bits, mut x) = (u64::from(width(x.ty)?), limbs(b, x, Unsigned, 0)?);
    let spare = if count == Op::LeadingZeros { x.len() as u64 * 64 - bits } else { 0 };
    if count == Op::LeadingZeros {
        x.reverse();
    }
    let mut zeros = b.i64(bits);
    for (index, &limb) in x.iter().enumerate().rev() {
        let (own, is_set) = (b.op(count, &[limb]), b.op_imm(Op::Cmp(IntCmp::Ne), limb, 0));
        let here = b.op_imm(Op::Add, own, (index as u64 * 64).wrapping_sub(spare));
        zeros = b.select(is_set, here, zeros);
    }
    result(b, call, &[zeros])
}

/// `holds` gives the answer for less, equal and greater.
fn compare(b: &mut Builder, call: &Call, sign: Sign, holds: [bool; 3]) -> Result<Leaves> {
    let [x, y] = pair(b, call, sign)?;
    let [if_less, mut answer, if_greater] = holds.map(|holds| b.bool(holds));
    for (count, (&x_limb, &y_limb)) in (1..).zip(x.iter().zip(&y)) {
        let below = if sign == Signed && count == x.len() { IntCmp::SLt } else { IntCmp::ULt };
        let (same, less) = (b.cmp(IntCmp::Eq, x_limb, y_limb), b.cmp(below, x_limb, y_limb));
        let decided = b.select(less, if_less, if_greater);
        answer = b.select(same, answer, decided);
    }
    Ok(smallvec![answer])
}

/// The first operand if the comparison holds, and else the second.
fn choose(b: &mut Builder, call: &Call, sign: Sign, holds: [bool; 3]) -> Result<Leaves> {
    let (first, [x, y]) = (compare(b, call, sign, holds)?[0], call.exactly()?);
    Ok(select(b, first, &x.leaves, &y.leaves))
}

/// Undefined for a count of the width or more.
fn shift(b: &mut Builder, call: &Call, op: Op) -> Result<Leaves> {
    let [x, count] = call.exactly()?;
    let (bits, count) = (width(x.ty)?, limbs(b, count, Unsigned, 0)?);
    let mut x = limbs(b, x, if op == Op::AShr { Signed } else { Unsigned }, 0)?;
    let mut defined = b.op_imm(Op::Cmp(IntCmp::ULt), count[0], bits.into());
    for &limb in &count[1..] {
        let is_zero = b.op_imm(Op::Cmp(IntCmp::Eq), limb, 0);
        defined = b.and(defined, is_zero);
    }
    // A shift to the left is the mirror image of one to the right.
    let (count, fill) = (b.low(count[0]), if op == Op::AShr { b.op_imm(op, x[x.len() - 1], 63) } else { b.i64(0) });
    let (onward, back) = if op == Op::Shl { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
    if op == Op::Shl {
        x.reverse();
    }
    let moved = |x: &[Value], by: usize| (0..x.len()).map(|at| x.get(at + by).copied().unwrap_or(fill)).collect();
    for step in (0..).map(|power| 1 << power).take_while(|&step| step * 64 < bits as usize) {
        let (bit, far): (_, Leaves) = (b.op_imm(Op::And, count, step as u64 * 64), moved(&x, step));
        let is_set = b.op_imm(Op::Cmp(IntCmp::Ne), bit, 0);
        x = select(b, is_set, &far, &x);
    }
    let (rest, next): (_, Leaves) = (b.not(count), moved(&x, 1));
    for (limb, next) in x.iter_mut().zip(next) {
        // Two shifts, since one by 64 would be one by nothing.
        let once = b.op_imm(back, next, 1);
        let (kept, gained) = (b.op(onward, &[*limb, count]), b.op(back, &[once, rest]));
        let shifted = b.or(kept, gained);
        *limb = or_garbage(b, defined, shifted);
    }
    if op == Op::Shl {
        x.reverse();
    }
    result(b, call, &x)
}

/// LLVM expands the wider divisions and conversions itself.
fn at_most_128(call: &Call, bits: u32) -> Result<u32> {
    if bits <= 128 { Ok(bits) } else { Err(unsupported!("Op{} on integers of more than 128 bits", call.name)) }
}

/// A function of up to four limbs, which gives two or else is undefined.
fn partial(
    b: &mut Builder,
    call: &Call,
    args: &[Value],
    function: impl Fn([u64; 4]) -> Option<u128> + Copy + Send + Sync + 'static,
) -> Result<Leaves> {
    let defined = routine(b, Routine::new(call.name, Ty::I8, move |args| function(args).is_some().into()), args);
    let defined = b.resize(defined, Ty::I1);
    let answer = [0, 64].map(|shift| {
        let half = move |args| (function(args).unwrap_or_default() >> shift) as u64;
        let half = routine(b, Routine::new(call.name, Ty::I64, half), args);
        or_garbage(b, defined, half)
    });
    result(b, call, &answer)
}

fn join(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// Undefined for a zero divisor, and for the least integer over -1.
fn divide(b: &mut Builder, call: &Call, sign: Sign, function: fn(u128, u128) -> u128) -> Result<Leaves> {
    let ([x, y], bits) = (pair(b, call, sign)?, at_most_128(call, width(call.operands[0].ty)?)?);
    partial(b, call, &[x[0], x[1], y[0], y[1]], move |[x_low, x_high, y_low, y_high]| {
        let (x, y) = (join(x_low, x_high), join(y_low, y_high));
        let overflows = sign == Signed && y == u128::MAX && x == u128::MAX << (bits - 1);
        (y != 0 && !overflows).then(|| function(x, y))
    })
}

fn to_float(b: &mut Builder, call: &Call, sign: Sign) -> Result<Leaves> {
    fn convert<F: Float>(value: u128, sign: Sign, round: Round) -> u64 {
        let float = match sign {
            Signed => F::from_i128_r(value as i128, round.into()),
            Unsigned => F::from_u128_r(value, round.into()),
        };
        float.value.to_bits() as u64
    }
    let ([x], format) = (call.exactly()?, call.result.scalar()?.format());
    let (format, _) = (format.ok_or_else(|| malformed!("it gives a float"))?, at_most_128(call, width(x.ty)?)?);
    let round = call.decorations.rounding.map(rounding).or(call.modes.of(Some(format)).rounding);
    let convert = match format {
        Format::F16 => convert::<ieee::Half>,
        Format::BF16 => convert::<ieee::BFloat>,
        Format::F32 => convert::<ieee::Single>,
        Format::F64 => convert::<ieee::Double>,
    };
    let on_limbs = move |[low, high, ..]: [u64; 4]| convert(join(low, high), sign, round.unwrap_or(Round::NearestEven));
    let x = limbs(b, x, sign, 2)?;
    Ok(smallvec![routine(b, Routine::new(call.name, format.ty(), on_limbs), &x)])
}

/// Undefined if the rounded value is out of range.
fn from_float(b: &mut Builder, call: &Call, sign: Sign) -> Result<Leaves> {
    let ([x], bits) = (call.exactly()?, at_most_128(call, width(call.result)?)?);
    let format = x.ty.scalar()?.format().ok_or_else(|| malformed!("it takes a float"))?;
    let double = format.convert(b, x.single()?, Format::F64, Round::NearestEven);
    let whole = b.op(Op::FRound(call.decorations.rounding.map_or(Round::TowardZero, rounding)), &[double]);
    partial(b, call, &[whole], move |[whole, ..]| {
        let (whole, above) = (f64::from_bits(whole), libm::ldexp(1.0, bits as i32 - i32::from(sign == Signed)));
        match sign {
            Signed => (-above..above).contains(&whole).then_some(whole as i128 as u128),
            Unsigned => (0.0..above).contains(&whole).then_some(whole as u128),
        }
    })
}

fn bitcast(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let [x] = call.exactly()?;
    let size = |ty: &Type| match ty.kind {
        Kind::Wide(bits) => Ok(u64::from(bits)),
        _ => ty.scalar().map(|scalar| u64::from(scalar.bits()) * ty.leaf_count),
    };
    if size(x.ty)? != size(call.result)? {
        return Err(malformed!("the two types differ in size"));
    }
    let (bits, mut pieces) = match x.ty.kind {
        Kind::Wide(_) => (64, limbs(b, x, Unsigned, 0)?),
        _ => (x.ty.scalar()?.bits(), x.leaves.clone()),
    };
    if let Kind::Wide(_) = call.result.kind {
        let zero = b.constant(b.ty(pieces[0]), 0);
        pieces.resize((call.result.leaf_count as usize * 64).div_ceil(bits as usize), zero);
        let limbs = regroup(b, &pieces, bits, Scalar::Int(64));
        return result(b, call, &limbs);
    }
    Ok(regroup(b, &pieces, bits, call.result.scalar()?).into_iter().take(call.result.leaf_count as usize).collect())
}
