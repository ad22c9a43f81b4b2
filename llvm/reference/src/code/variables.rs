//! The `alloca`s that need no memory, since they are only ever loaded and stored whole.
//!
//! No pass has run on a source, so most of its instructions are such accesses.

use rustc_hash::{FxHashMap, FxHashSet};
use wavecheck_llvm_ir::{Call, CastOp, Function, Name, Op, Operand, Type, Value};

use super::program::Program;

/// For each pointer to such a variable, the result of its `alloca` and its type.
pub fn find<'m>(program: &Program, function: &'m Function) -> FxHashMap<&'m Name, (&'m Name, &'m Type)> {
    let (layout, mut found) = (&program.layout, FxHashMap::default());
    let is_flat = |ty: &Type| matches!(*ty, Type::Pointer(space) if program.dialect().region(space).is_none());
    for instruction in function.blocks.first().iter().flat_map(|block| &block.instructions) {
        let variable = match &instruction.op {
            Op::Alloca { ty, count: None, align, .. } => {
                let is_plain = matches!(ty.scalar(), Type::Int(_) | Type::Float(_) | Type::Pointer(_));
                instruction.result.as_ref().filter(|_| is_plain).map(|name| (name, ty, align.or(layout.align(ty))))
            }
            Op::Cast { op: CastOp::AddrSpaceCast, value, to, .. } if is_flat(to) => {
                local(value).and_then(|name| found.get(name).copied())
            }
            _ => None,
        };
        found.extend(instruction.result.as_ref().zip(variable));
    }
    let mut escaped = FxHashSet::default();
    for instruction in function.instructions() {
        let is_whole = |pointer: &Operand, ty: &Type, align: Option<u64>| {
            let variable = local(pointer).and_then(|name| found.get(name));
            variable.is_some_and(|&(_, own, known)| own == ty && align.or(layout.align(ty)) <= known)
        };
        let mut escape = |value: &Value| {
            if let Value::Local(name) = value {
                escaped.extend(found.get(name).map(|&(root, ..)| root));
            }
        };
        match &instruction.op {
            Op::Load { pointer, ty, align, atomic: None, .. } if is_whole(pointer, ty, *align) => {}
            Op::Store { pointer, value, align, atomic: None, .. } if is_whole(pointer, &value.ty, *align) => {
                escape(&value.value)
            }
            Op::Cast { .. } if instruction.result.as_ref().is_some_and(|name| found.contains_key(name)) => {}
            Op::Call(call) if lifetime(call).is_some() => {}
            // Whole-wave mode runs arithmetic again for other lanes, and must not take an access for that.
            Op::Call(call) if call.name().and_then(Name::intrinsic).is_some_and(|name| name.contains("wwm")) => {
                return FxHashMap::default();
            }
            op => op.each_value(&mut escape),
        }
    }
    found
        .into_iter()
        .filter(|(_, (root, ..))| !escaped.contains(root))
        .map(|(name, (root, ty, _))| (name, (root, ty)))
        .collect()
}

pub fn local(operand: &Operand) -> Option<&Name> {
    if let Value::Local(name) = &operand.value { Some(name) } else { None }
}

/// The pointer whose lifetime a call marks, and whether that starts there.
pub fn lifetime(call: &Call) -> Option<(&Operand, bool)> {
    let marker = call.name()?.intrinsic()?.strip_prefix("lifetime.")?;
    Some((&call.arguments.last()?.operand, marker.starts_with("start")))
}
