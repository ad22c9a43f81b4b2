//! What only AMDGPU compiles: its intrinsics, buffers and `bfloat`.

use wavecheck_llvm_ir::{self as llvm, BinaryOp, Body, CastOp, FloatKind, Op, Operand};
use wavecheck_plan::split_mix;

use crate::intrinsics::{Intrinsic, Slot, WHOLE_WAVE};
use crate::tree::Addressing;
use crate::types::Type;

const FAT_POINTER: u32 = 7;
const DESCRIPTOR: u32 = 8;

/// A descriptor's last word, for plain bytes on every generation.
const RAW_FORMAT: u32 = 0x3102_7000;

pub fn intrinsic(body: &mut Body, row: &Intrinsic, immediate: u64, children: &[Operand]) -> Operand {
    let mut children = children.iter().cloned();
    let operand = |(nth, slot): (u64, &Slot)| {
        let bits = split_mix(immediate, nth);
        match *slot {
            Slot::Value(_) => children.next(),
            Slot::Below(ty, limit) => Some(ty.constant(&[(bits % limit).into()])),
            Slot::Among(values) => Some(Type::I32.constant(&[values[(bits % values.len() as u64) as usize].into()])),
        }
    };
    let mut operands: Vec<Operand> = (0..).zip(row.operands).filter_map(operand).collect();
    if row.name == WHOLE_WAVE {
        let [zero, all] = [0, 15].map(|value| Operand::int(32, value));
        let value = body.intrinsic("amdgcn.set.inactive", &[operands[0].clone(), zero.clone()]);
        let moving = [zero, value.clone(), operands[1].clone(), all.clone(), all, Operand::int(1, 0)];
        let moved = body.intrinsic("amdgcn.update.dpp", &moving);
        operands = vec![body.binary(BinaryOp::Add, &value, &moved)];
    }
    body.call(&format!("llvm.{}", row.name), &row.result.llvm(), &operands)
}

pub fn in_bfloat(body: &mut Body, name: &str, ty: Type, operands: &[Operand]) -> Operand {
    let element = llvm::Type::Float(FloatKind::BFloat);
    let narrow = if ty.is_vector() { llvm::Type::vector(ty.lanes, element) } else { element };
    let operands = Vec::from_iter(operands.iter().map(|operand| body.cast(CastOp::FPTrunc, operand, &narrow)));
    let result = match BinaryOp::named(name) {
        Some(op) => body.binary(op, &operands[0], &operands[1]),
        None => body.intrinsic(name, &operands),
    };
    body.cast(CastOp::FPExt, &result, &ty.llvm())
}

/// Stores a value through a descriptor of `base`, and gives what was there.
pub fn swap(
    body: &mut Body,
    addressing: Addressing,
    base: &Operand,
    offset: &Operand,
    value: &Operand,
    align: Option<u64>,
) -> Operand {
    let fields = [base.clone(), Operand::int(16, 0), Operand::int(64, 1 << 24), Operand::int(32, RAW_FORMAT)];
    let descriptor = body.call("llvm.amdgcn.make.buffer.rsrc.p8.p1", &llvm::Type::Pointer(DESCRIPTOR), &fields);
    if addressing == Addressing::Pointer {
        let start = body.cast(CastOp::AddrSpaceCast, &descriptor, &llvm::Type::Pointer(FAT_POINTER));
        let cell = body.emit(Op::offset(&llvm::Type::Int(8), &start, std::slice::from_ref(offset)));
        let old = body.load(&value.ty, &cell, align);
        body.store(value, &cell, align);
        return old;
    }
    let operands = [value.clone(), descriptor, offset.clone(), offset.constant(0), offset.constant(0)];
    let name = |access| format!("llvm.amdgcn.raw.ptr.buffer.{access}.{}", value.ty.suffix());
    let old = body.call(&name("load"), &value.ty, &operands[1..]);
    body.call(&name("store"), &llvm::Type::Void, &operands);
    old
}
