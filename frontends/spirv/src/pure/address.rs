//! Pointer arithmetic. A pointer of any storage class is held as its generic address.

use smallvec::smallvec;
use spirv::{MemorySemantics, StorageClass};
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Builder, IntCmp, Op, Shape, Ty, Value};

use super::each::{sign_extend, wrap};
use super::{Call, Leaves, Operand};
use crate::error::{Result, malformed};
use crate::parse::enumerant;
use crate::types::{Kind, Scalar, Type};

pub fn chain(b: &mut Builder, call: &Call, steps_base: bool) -> Result<Leaves> {
    let base = call.operands.first().ok_or_else(|| malformed!("it has no base"))?.single()?;
    Ok(smallvec![chain_offset(b, call, steps_base, base)?])
}

/// `start` plus the offset that an access chain's indices give, in the width of `start`.
/// With `steps_base`, the first index counts whole objects from the base.
pub fn chain_offset(b: &mut Builder, call: &Call, steps_base: bool, start: Value) -> Result<Value> {
    let (base, indices) = call.operands.split_first().ok_or_else(|| malformed!("it has no base"))?;
    offset_in(b, call.module.pointee(base.ty)?, indices, steps_base, start)
}

/// The same for these indices into a `ty`.
pub fn offset_in(b: &mut Builder, mut ty: &Type, indices: &[Operand], steps_base: bool, start: Value) -> Result<Value> {
    let width = b.ty(start);
    let mut terms = Vec::new();
    for (position, index) in indices.iter().enumerate() {
        let value = sign_extend(b, index.integer()?, index.ty.scalar()?.bits());
        ty.supported()?;
        match &ty.kind {
            _ if steps_base && position == 0 => terms.push((value, ty.size)),
            Kind::Array(element, _) | Kind::Vector(element, _) => {
                terms.push((value, element.size));
                ty = element;
            }
            _ => {
                let member = b.as_constant(value).ok_or_else(|| malformed!("a member's index is not a constant"))?;
                let part = ty.part(member)?;
                terms.push((b.constant(width, part.offset), 1));
                ty = part.ty;
            }
        }
    }

    // An access adds a uniform term to a shifted 32-bit index for nothing, so the sum is given that form if it can be.
    let (mut uniform, mut per_lane) = (b.constant(width, 0), None);
    for (mut index, stride) in [(start, 1)].into_iter().chain(terms) {
        while let Some((Op::Add, [x, y, _])) = b.made_by(index).filter(|_| b.ty(index) >= width)
            && b.shape(x) != b.shape(y)
        {
            let (lanes, common) = if b.shape(x) == Shape::Lanes { (x, y) } else { (y, x) };
            let common = scaled(b, common, stride, width);
            (uniform, index) = (b.add(uniform, common), lanes);
        }
        let term = scaled(b, index, stride, width);
        match (b.shape(term), per_lane) {
            (Shape::Uniform, _) => uniform = b.add(uniform, term),
            (Shape::Lanes, None) => per_lane = Some(term),
            (Shape::Lanes, Some(sum)) => per_lane = Some(b.add(sum, term)),
        }
    }
    Ok(per_lane.map_or(uniform, |sum| b.add(sum, uniform)))
}

fn scaled(b: &mut Builder, index: Value, stride: u64, width: Ty) -> Value {
    let index = b.resize_signed(index, width);
    let widening = match b.made_by(index) {
        Some((Op::SignExtend(Ty::I64), [word, ..])) => Some((Op::SMulAddWide, word)),
        Some((Op::ZeroExtend(Ty::I64), [word, ..])) => Some((Op::UMulAddWide, word)),
        _ => None,
    };
    match widening.filter(|&(_, word)| b.ty(word) == Ty::I32 && stride < 1 << 31 && !stride.is_power_of_two()) {
        Some((op, word)) => {
            let (stride, zero) = (b.i32(stride as u32), b.i64(0));
            b.op(op, &[word, stride, zero])
        }
        None => b.op_imm(Op::Mul, index, stride),
    }
}

/// Whether `pointer` lies in the aperture that starts at `base`.
pub fn in_window(b: &mut Builder, map: &AddressMap, pointer: Value, base: u64) -> Value {
    let shift = map.aperture_bytes.ilog2();
    let window = b.op_imm(Op::LShr, pointer, shift.into());
    let window = b.resize(window, Ty::I32);
    b.op_imm(Op::Cmp(IntCmp::Eq), window, base >> shift)
}

/// Whether the one operand points to shared memory, and whether to private memory.
fn classify(b: &mut Builder, call: &Call) -> Result<[Value; 2]> {
    let ([pointer], map) = (call.exactly()?, call.module.address_map());
    call.module.pointee(pointer.ty)?;
    let pointer = pointer.single()?;
    Ok([map.shared_aperture, map.private_aperture].map(|base| in_window(b, map, pointer, base)))
}

/// `OpGenericCastToPtrExplicit`: null if the pointer is of another storage class.
pub fn checked_cast(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let [shared, private] = classify(b, call)?;
    let fits = match enumerant(call.literals.first().copied().unwrap_or_default(), StorageClass::from_u32)? {
        StorageClass::Workgroup => shared,
        StorageClass::Function => private,
        StorageClass::CrossWorkgroup => b.cmp(IntCmp::Eq, shared, private),
        other => return Err(malformed!("a generic pointer cannot be cast to {other:?}")),
    };
    let pointer = call.operands[0].single()?;
    let null = b.constant(b.ty(pointer), 0);
    Ok(smallvec![b.select(fits, pointer, null)])
}

pub fn memory_semantics(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let [shared, private] = classify(b, call)?;
    let [for_shared, for_global, for_private] =
        [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY, MemorySemantics::empty()]
            .map(|semantics| b.i32(semantics.bits()));
    let not_shared = b.select(private, for_private, for_global);
    Ok(smallvec![b.select(shared, for_shared, not_shared)])
}

/// The size of what the first operand points to.
fn pointee_size(call: &Call) -> Result<u64> {
    Ok(call.module.pointee(call.operands.first().ok_or_else(|| malformed!("it has no operands"))?.ty)?.size)
}

pub fn difference(b: &mut Builder, call: &Call) -> Result<Leaves> {
    let ([to, from], size, result) = (call.exactly()?, pointee_size(call)?, call.result.scalar()?);
    if size == 0 || !matches!(from.ty.scalar()?, Scalar::Pointer(..)) {
        return Err(malformed!("it needs two pointers to a type that has a size"));
    }
    let bytes = b.sub(to.single()?, from.single()?);
    let count = b.op_imm(Op::SDiv, bytes, size);
    let count = b.resize_signed(count, result.ty());
    Ok(smallvec![wrap(b, count, result.bits())])
}

pub fn size_of(b: &mut Builder, call: &Call) -> Result<Leaves> {
    Ok(smallvec![b.constant(call.result.scalar()?.ty(), pointee_size(call)?)])
}
