//! Taking composites apart and putting them together.

use std::ops::Range;

use smallvec::smallvec;
use wavecheck_ir::{Builder, IntCmp, Op, Shape, Ty, Value};

use super::each::{self, Each, or_garbage, wrap};
use super::{Call, Leaves, Operand};
use crate::error::{Result, malformed};
use crate::types::{Scalar, Type};

/// The leaves of the part of a `ty` that `indices` lead to.
fn span(mut ty: &Type, indices: &[u32]) -> Result<Range<usize>> {
    let mut first = 0;
    for &index in indices {
        let part = ty.part(index.into())?;
        (ty, first) = (part.ty, first + part.first_leaf as usize);
    }
    Ok(first..first + ty.leaf_count as usize)
}

pub fn construct(_: &mut Builder, call: &Call) -> Result<Leaves> {
    let leaves: Leaves = call.operands.iter().flat_map(|operand| operand.leaves.clone()).collect();
    Ok(match leaves[..] {
        [only] if call.result.is_filled() => smallvec![only; call.result.leaf_count as usize],
        _ => leaves,
    })
}

pub fn extract(_: &mut Builder, call: &Call) -> Result<Leaves> {
    let [whole] = call.exactly()?;
    Ok(whole.leaves[span(whole.ty, call.literals)?].into())
}

pub fn insert(_: &mut Builder, call: &Call) -> Result<Leaves> {
    let [part, whole] = call.exactly()?;
    let span = span(whole.ty, call.literals)?;
    if span.len() != part.leaves.len() {
        return Err(malformed!("the object does not fit its place"));
    }
    let mut leaves = whole.leaves.clone();
    leaves[span].copy_from_slice(&part.leaves);
    Ok(leaves)
}

pub fn shuffle(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([first, second], scalar) = (call.exactly()?, call.result.scalar()?);
    let both = [&first.leaves[..], &second.leaves].concat();
    let pick = |&index: &u32| match index {
        u32::MAX => Ok(scalar.garbage(b)),
        _ => both.get(index as usize).copied().ok_or_else(|| malformed!("component {index} is in neither vector")),
    };
    call.literals.iter().map(pick).collect()
}

/// The one of `choices` that `index` names, or else `otherwise`.
fn choose(b: &mut Builder, choices: &[Value], index: Value, otherwise: Value) -> Value {
    let index = b.resize(index, b.ty(index).max(Ty::I32));
    (0..).zip(choices).fold(otherwise, |rest, (at, &choice)| {
        let chosen = b.op_imm(Op::Cmp(IntCmp::Eq), index, at);
        b.select(chosen, choice, rest)
    })
}

pub fn extract_dynamic(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let [vector, index] = call.exactly()?;
    let garbage = vector.ty.scalar()?.garbage(b);
    Ok(smallvec![choose(b, &vector.leaves, index.integer()?, garbage)])
}

pub fn insert_dynamic(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let [vector, component, index] = call.exactly()?;
    let (bits, component, index) = (vector.ty.scalar()?.bits(), component.single()?, index.integer()?);
    let index = b.resize(index, b.ty(index).max(Ty::I32));
    let inside = b.op_imm(Op::Cmp(IntCmp::ULt), index, vector.leaves.len() as u64);
    let replace = |(at, &old): (u64, &Value)| {
        let chosen = b.op_imm(Op::Cmp(IntCmp::Eq), index, at);
        let new = b.select(chosen, component, old);
        let value = or_garbage(b, inside, new);
        wrap(b, value, bits)
    };
    Ok((0..).zip(&vector.leaves).map(replace).collect())
}

/// OpenCL's `shuffle` and `shuffle2`. Only the low bits of each index count.
pub fn permute(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let (indices, sources) = call.operands.split_last().ok_or_else(|| malformed!("it has no operands"))?;
    let choices: Vec<Value> = sources.iter().flat_map(|source| source.leaves.clone()).collect();
    if !choices.len().is_power_of_two() || choices.len() > 32 || !matches!(indices.ty.scalar()?, Scalar::Int(_)) {
        return Err(malformed!("it needs integer indices into 2, 4, 8 or 16 components"));
    }
    let pick = |&index: &Value| {
        let index = b.op_imm(Op::And, index, choices.len() as u64 - 1);
        choose(b, &choices, index, choices[0])
    };
    Ok(indices.leaves.iter().map(pick).collect())
}

pub fn select(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let [condition, then, otherwise] = call.exactly()?;
    let counted = [1, then.leaves.len()].contains(&condition.leaves.len());
    if condition.ty.scalar()? != Scalar::Bool || !counted || !then.ty.holds_the_same_as(otherwise.ty)? {
        return Err(malformed!("its operands do not match"));
    }
    let choices = condition.leaves.iter().cycle().zip(then.leaves.iter().zip(&otherwise.leaves));
    Ok(choices.map(|(&condition, (&then, &otherwise))| b.select(condition, then, otherwise)).collect())
}

/// Combines the components of the operands, in order, by a meaning of two scalars.
pub fn fold(b: &mut Builder, call: &Call, signature: &str, meaning: fn(&mut Each) -> Value) -> Result<Leaves> {
    for operand in call.operands {
        if operand.ty.scalar()? != call.result.scalar()? || call.result.leaf_count != 1 {
            return Err(malformed!("its result is not of its operand's component type"));
        }
    }
    let mut components = call.operands.iter().flat_map(|operand| &operand.leaves).map(|&leaf| smallvec![leaf]);
    let first = components.next().ok_or_else(|| malformed!("it has no operands"))?;
    components.try_fold(first, |sum, next| {
        let operands = &[sum, next].map(|leaves| Operand { ty: call.result, leaves });
        each::apply(b, &Call { operands, ..*call }, signature, meaning)
    })
}

pub fn bitcast(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let [value] = call.exactly()?;
    let (from, to) = (value.ty.scalar()?, call.result.scalar()?);
    if u64::from(from.bits()) * value.ty.leaf_count != u64::from(to.bits()) * call.result.leaf_count {
        return Err(malformed!("the two types differ in size"));
    }
    call.result.leaves()?;
    Ok(regroup(b, &value.leaves, from.bits(), to))
}

/// Cuts the bits of `values`, which have `bits` each and start with the lowest, into scalars of type `to`.
pub fn regroup(b: &mut Builder, values: &[Value], bits: u32, to: Scalar) -> Leaves {
    let (count, width) = (values.len() * bits as usize / to.bits() as usize, to.bits() as usize);
    (0..count).map(|index| bit_field(b, values, bits, index * width, to)).collect()
}

/// The scalar of type `to` that starts at bit `start` of the same.
pub fn bit_field(b: &mut Builder, values: &[Value], bits: u32, start: usize, to: Scalar) -> Value {
    let (bits, width, wide) = (bits as usize, to.bits() as usize, to.ty().max(Ty::I8));
    let mut sum = b.constant(wide, 0);
    match values[start / bits..(start + width).div_ceil(bits)] {
        [whole] if bits == width => return b.resize(whole, to.ty()),
        [low, high] if (bits, width) == (32, 64) => return b.pack(low, high),
        ref pieces => {
            for (index, &piece) in (start / bits..).zip(pieces) {
                let piece = b.resize(piece, b.ty(piece).max(Ty::I8));
                let piece = b.op_imm(Op::LShr, piece, start.saturating_sub(index * bits) as u64);
                let piece = b.resize(piece, wide);
                let piece = b.op_imm(Op::Shl, piece, (index * bits).saturating_sub(start) as u64);
                sum = b.or(sum, piece);
            }
        }
    }
    let sum = b.resize(sum, to.ty());
    wrap(b, sum, to.bits())
}

impl Scalar {
    /// A value that nothing may rely on.
    pub fn garbage(self, b: &mut Builder) -> Value {
        let garbage = b.garbage(self.ty(), Shape::Uniform);
        wrap(b, garbage, self.bits())
    }
}
