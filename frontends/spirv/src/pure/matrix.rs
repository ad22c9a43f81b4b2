//! Matrices, which are arrays of columns. Vulkan lets an implementation round all of these as it likes.

use wavecheck_ir::{Builder, Op, RemarkKind, Round, Value};

use super::{Call, Leaves, Operand};
use crate::error::{Result, malformed};
use crate::float::Format;
use crate::types::{Role, Type};

/// The format that the result and the operands share.
pub fn float_format(b: &mut Builder, call: &Call) -> Result<Format> {
    let scalar_of = |ty: &Type| if ty.role == Role::Matrix { ty.part(0)?.ty.scalar() } else { ty.scalar() };
    let scalar = scalar_of(call.result)?;
    for operand in call.operands {
        if scalar_of(operand.ty)? != scalar {
            return Err(malformed!("its operands and its result do not match"));
        }
    }
    b.remark(RemarkKind::MayVary, call.name);
    scalar.format().ok_or_else(|| malformed!("it takes floats"))
}

/// A vector is one column.
fn columns<'a>(operand: &'a Operand) -> Vec<&'a [Value]> {
    let count = if operand.ty.role == Role::Matrix { operand.ty.part_count() } else { 1 };
    operand.leaves.chunks((operand.leaves.len() / count as usize).max(1)).collect()
}

pub fn transpose(_: &mut Builder, call: &Call) -> Result<Leaves> {
    let [matrix] = call.exactly()?;
    let columns = columns(matrix);
    let rows = columns.first().map_or(0, |column| column.len());
    Ok((0..rows).flat_map(|row| columns.iter().map(move |column| column[row])).collect())
}

pub fn times_scalar(b: &mut Builder, call: &Call) -> Result<Leaves> {
    if call.result.is_filled() {
        let op = if call.result.scalar()?.format().is_some() { spirv::Op::FMul } else { spirv::Op::IMul };
        return super::instruction(op).ok_or_else(|| malformed!("it takes numbers"))?.apply(b, call);
    }
    let ([matrix, scalar], format) = (call.exactly()?, float_format(b, call)?);
    let scalar = scalar.single()?;
    Ok(matrix.leaves.iter().map(|&leaf| format.op(b, Op::FMul, &[leaf, scalar])).collect())
}

/// `rows` says which operands are vectors that stand for a row.
pub fn product(b: &mut Builder, call: &Call, rows: [bool; 2]) -> Result<Leaves> {
    let (operands, format) = (call.exactly::<2>()?, float_format(b, call)?);
    let [left, right] =
        [0, 1].map(|it| if rows[it] { operands[it].leaves.chunks(1).collect() } else { columns(&operands[it]) });
    if right.iter().any(|column| column.len() != left.len()) {
        return Err(malformed!("the sizes of its operands do not match"));
    }
    let mut leaves = Leaves::new();
    for column in right {
        for row in 0..left[0].len() {
            let terms: Leaves = left.iter().zip(column).map(|(x, &y)| format.op(b, Op::FMul, &[x[row], y])).collect();
            leaves.extend(terms.into_iter().reduce(|sum, term| format.op(b, Op::FAdd, &[sum, term])));
        }
    }
    Ok(leaves)
}

/// The columns of the one operand, in double precision.
fn square(b: &mut Builder, call: &Call) -> Result<(Vec<Leaves>, Format)> {
    let ([matrix], format) = (call.exactly()?, float_format(b, call)?);
    let columns = columns(matrix);
    if columns.len() < 2 || columns[0].len() != columns.len() {
        return Err(malformed!("it takes a square matrix"));
    }
    let widen =
        |column: &[Value]| column.iter().map(|&x| format.convert(b, x, Format::F64, Round::NearestEven)).collect();
    Ok((columns.into_iter().map(widen).collect(), format))
}

fn cofactor(b: &mut Builder, columns: &[Leaves], column: usize, row: usize) -> Value {
    let mut minor = columns.to_vec();
    minor.remove(column);
    minor.iter_mut().for_each(|column| _ = column.remove(row));
    let value = expand(b, &minor);
    if (column + row).is_multiple_of(2) { value } else { b.fneg(value) }
}

fn expand(b: &mut Builder, columns: &[Leaves]) -> Value {
    if let [only] = columns {
        return only[0];
    }
    let term = |row| {
        let cofactor = cofactor(b, columns, 0, row);
        b.op(Op::FMul, &[columns[0][row], cofactor])
    };
    let terms: Leaves = (0..columns.len()).map(term).collect();
    terms[1..].iter().fold(terms[0], |sum, &term| b.op(Op::FAdd, &[sum, term]))
}

pub fn determinant(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let (columns, format) = square(b, call)?;
    let value = expand(b, &columns);
    Ok(smallvec::smallvec![Format::F64.convert(b, value, format, Round::NearestEven)])
}

pub fn inverse(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let (columns, format) = square(b, call)?;
    let (determinant, size) = (expand(b, &columns), columns.len());
    let element = |index| {
        let cofactor = cofactor(b, &columns, index % size, index / size);
        let value = b.op(Op::FDiv, &[cofactor, determinant]);
        Format::F64.convert(b, value, format, Round::NearestEven)
    };
    Ok((0..size * size).map(element).collect())
}
