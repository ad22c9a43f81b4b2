//! OpenCL's atomics and vector accesses. Only one work-item runs at a time, so an atomic is a load and a store.

use wavecheck_toolchain::ir_writer::{Body, Value, vector};

use super::Builtin;

pub(super) fn define(body: &mut Body, builtin: &Builtin) -> Option<Value> {
    let Builtin { name, arguments, result, .. } = builtin;
    let is_sized = |start| name.strip_prefix(start).is_some_and(|length: &str| length.parse::<u32>().is_ok());
    match &arguments[..] {
        [offset, base] if is_sized("vload") => {
            let address = nth_vector(body, result, base, offset)?;
            Some(body.load(result, &address))
        }
        [value, offset, base] if is_sized("vstore") => {
            let address = nth_vector(body, &value.ty, base, offset)?;
            Some(body.store(value, &address))
        }
        _ => atomic(body, name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?, builtin),
    }
}

/// Here a vector of three takes the room of three.
fn nth_vector(body: &mut Body, ty: &str, base: &Value, offset: &Value) -> Option<Value> {
    let (length, element) = vector(ty)?;
    Some(body.emit("ptr", format!("getelementptr [{length} x {element}], {base}, {offset}")))
}

fn atomic(body: &mut Body, name: &str, builtin: &Builtin) -> Option<Value> {
    let name = name.trim_start_matches("fetch_").trim_end_matches("_explicit");
    let (address, operands) = builtin.arguments.split_first().filter(|(address, _)| address.ty == "ptr")?;
    match (name, operands) {
        ("store" | "init", [value, ..]) => return Some(body.store(value, address)),
        ("compare_exchange_strong" | "compare_exchange_weak", [wanted_at, new, ..]) if new.bits().is_some() => {
            let (old, wanted) = (body.load(&new.ty, address), body.load(&new.ty, wanted_at));
            let is_equal = body.compare("icmp eq", &old, &wanted);
            let new = body.select(&is_equal, new, &old);
            body.store(&new, address);
            body.store(&old, wanted_at);
            return Some(is_equal);
        }
        _ if builtin.result == "void" => return None,
        _ => {}
    }
    let old = body.load(&builtin.result, address);
    let new = match (name, operands) {
        ("load", _) => return Some(old),
        ("xchg" | "exchange", [value, ..]) => value.clone(),
        _ if old.bits().is_none() => return None,
        ("inc", _) => body.binary("add", &old, &old.constant(1)),
        ("dec", _) => body.binary("sub", &old, &old.constant(1)),
        ("add" | "sub" | "and" | "or" | "xor", [value, ..]) => body.binary(name, &old, value),
        ("min" | "max", [value, ..]) => body.intrinsic(
            &format!("{}{name}", if builtin.is_unsigned { 'u' } else { 's' }),
            &[old.clone(), value.clone()],
        ),
        ("cmpxchg", [wanted, value]) => {
            let is_equal = body.compare("icmp eq", &old, wanted);
            body.select(&is_equal, value, &old)
        }
        _ => return None,
    };
    body.store(&new, address);
    Some(old)
}
