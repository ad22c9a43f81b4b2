//! OpenCL's atomics and vector accesses. Only one work-item runs at a time, so an atomic is a load and a store.

use wavecheck_llvm_ir::{BinaryOp, Body, IntPredicate, Op, Operand, Type};

use super::Builtin;

const UNALIGNED: Option<u64> = Some(1);

pub(super) fn define(body: &mut Body, builtin: &Builtin) -> Option<Operand> {
    let Builtin { name, arguments, result, .. } = builtin;
    let is_sized = |start| name.strip_prefix(start).is_some_and(|length: &str| length.parse::<u32>().is_ok());
    match &arguments[..] {
        [offset, base] if is_sized("vload") => {
            let address = nth_vector(body, result, base, offset)?;
            Some(body.load(result, &address, UNALIGNED))
        }
        [value, offset, base] if is_sized("vstore") => {
            let address = nth_vector(body, &value.ty, base, offset)?;
            Some(body.store(value, &address, UNALIGNED))
        }
        _ => atomic(body, name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?, builtin),
    }
}

/// Here a vector of three takes the room of three.
fn nth_vector(body: &mut Body, ty: &Type, base: &Operand, offset: &Operand) -> Option<Operand> {
    let array = Type::array(ty.length()?.into(), ty.scalar().clone());
    Some(body.emit(Op::offset(&array, base, std::slice::from_ref(offset))))
}

fn atomic(body: &mut Body, name: &str, builtin: &Builtin) -> Option<Operand> {
    let name = name.trim_start_matches("fetch_").trim_end_matches("_explicit");
    let (address, operands) = builtin.arguments.split_first().filter(|(address, _)| address.ty.space().is_some())?;
    match (name, operands) {
        ("store" | "init", [value, ..]) => return Some(body.store(value, address, UNALIGNED)),
        ("compare_exchange_strong" | "compare_exchange_weak", [wanted_at, new, ..]) if new.ty.int_bits().is_some() => {
            let (old, wanted) = (body.load(&new.ty, address, UNALIGNED), body.load(&new.ty, wanted_at, UNALIGNED));
            let is_equal = body.icmp(IntPredicate::Eq, &old, &wanted);
            let new = body.select(&is_equal, new, &old);
            body.store(&new, address, UNALIGNED);
            body.store(&old, wanted_at, UNALIGNED);
            return Some(is_equal);
        }
        _ if builtin.result == Type::Void => return None,
        _ => {}
    }
    let old = body.load(&builtin.result, address, UNALIGNED);
    let new = match (name, operands) {
        ("load", _) => return Some(old),
        ("xchg" | "exchange", [value, ..]) => value.clone(),
        _ if old.ty.int_bits().is_none() => return None,
        ("inc", _) => body.binary(BinaryOp::Add, &old, &old.constant(1)),
        ("dec", _) => body.binary(BinaryOp::Sub, &old, &old.constant(1)),
        ("add" | "sub" | "and" | "or" | "xor", [value, ..]) => body.binary(BinaryOp::named(name)?, &old, value),
        ("min" | "max", [value, ..]) => body.intrinsic(
            &format!("{}{name}", if builtin.is_unsigned { 'u' } else { 's' }),
            &[old.clone(), value.clone()],
        ),
        ("cmpxchg", [wanted, value]) => {
            let is_equal = body.icmp(IntPredicate::Eq, &old, wanted);
            body.select(&is_equal, value, &old)
        }
        _ => return None,
    };
    body.store(&new, address, UNALIGNED);
    Some(old)
}
