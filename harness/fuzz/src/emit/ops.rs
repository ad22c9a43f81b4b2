//! Each operation, with the guards that give it one result for any operands.

use wavecheck_toolchain::ir_writer::{Body, Value};

use crate::tree::{Kind, Node};
use crate::types::Type;

/// Writes the operation of `node`, whose children have these values.
pub fn operation(body: &mut Body, node: &Node, name: &str, immediate: u64, operands: &[Value]) -> Value {
    let (ty, from, result) = (node.ty, node.children[0].ty, node.ty.to_string());
    let intrinsic = |body: &mut Body, types: &[Type], result: &str, operands: &[Value]| {
        let suffixes: String = types.iter().map(|ty| format!(".{}", ty.suffix())).collect();
        body.call(&format!("llvm.{}{suffixes}", name.trim_start_matches("llvm.")), result, operands)
    };
    match (name, operands) {
        ("add" | "sub" | "mul" | "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem", [a, b]) => {
            body.binary(name, a, b)
        }
        ("shl" | "lshr" | "ashr", [a, count]) => {
            let count = below(body, &node.children[1], count, ty.bits);
            body.binary(name, a, &count)
        }
        ("ushl.sat" | "sshl.sat", [a, count]) => {
            let count = below(body, &node.children[1], count, ty.bits);
            intrinsic(body, &[ty], &result, &[a.clone(), count])
        }
        ("udiv" | "urem" | "sdiv" | "srem", [a, b]) => {
            let divisor = divisor(body, &node.children[1], name.starts_with('s').then_some(a), b);
            body.binary(name, a, &divisor)
        }
        ("ctlz" | "cttz" | "abs", [a]) => intrinsic(body, &[ty], &result, &[a.clone(), Value::new("i1", false)]),
        ("fneg" | "freeze", [a]) => body.emit(&result, format!("{name} {a}")),
        ("select", [condition, yes, no]) => body.select(condition, yes, no),
        (_, [a, b]) if name.contains("cmp ") => compare(body, name, from, a, b),
        ("zext" | "sext" | "trunc" | "fpext" | "fptrunc" | "sitofp" | "uitofp", [a]) => body.cast(name, a, &result),
        ("fptosi" | "fptoui", [a]) => to_integer(body, name, from, a, ty),
        ("fptosi.sat" | "fptoui.sat" | "scmp" | "ucmp", _) => intrinsic(body, &[ty, from], &result, operands),
        ("ldexp", _) => intrinsic(body, &[ty, node.children[1].ty], &result, operands),
        // Which NaN an operation gives is open, and a signalling one may behave in either of two ways.
        ("bitcast", [a]) => {
            let settled = one_nan(body, from, a);
            let cast = body.cast(name, &settled, &result);
            one_nan(body, ty, &cast)
        }
        ("copysign", [magnitude, sign]) => {
            let sign = one_nan(body, ty, sign);
            intrinsic(body, &[ty], &result, &[magnitude.clone(), sign])
        }
        // These may give either zero.
        ("minnum" | "maxnum", _) => {
            let chosen = intrinsic(body, &[ty], &result, operands);
            let is_never_zero = |bits: &[u128]| bits.iter().all(|bits| bits & !ty.sign() != 0);
            let is_settled = node.children.iter().filter_map(constant).any(is_never_zero);
            if is_settled { chosen } else { body.binary("fadd", &chosen, &ty.constant(&[0])) }
        }
        ("is.fpclass", [a]) => intrinsic(body, &[from], &result, &[a.clone(), Value::new("i32", immediate)]),
        (_, [_, _]) if name.ends_with(".with.overflow") => {
            let pair = intrinsic(body, &[from], &format!("{{ {from}, {} }}", from.as_int(1)), operands);
            body.emit(&result, format!("extractvalue {pair}, {immediate}"))
        }
        ("extractelement", [vector, index]) => {
            let index = below(body, &node.children[1], index, from.lanes);
            body.emit(&result, format!("extractelement {vector}, {index}"))
        }
        ("insertelement", [vector, element, index]) => {
            let index = below(body, &node.children[2], index, from.lanes);
            body.emit(&result, format!("insertelement {vector}, {element}, {index}"))
        }
        ("shufflevector", [a, b]) => {
            let pick = |lane: u32| u128::from(immediate >> (4 * lane) & 15) % u128::from(2 * from.lanes);
            let mask = ty.as_int(32).constant(&(0..ty.lanes).map(pick).collect::<Vec<_>>());
            body.emit(&result, format!("shufflevector {a}, {b}, {mask}"))
        }
        // The rest are intrinsics that are defined everywhere.
        _ => intrinsic(body, &[from], &result, operands),
    }
}

fn constant(node: &Node) -> Option<&[u128]> {
    if let Kind::Constant(elements) = &node.kind { Some(elements) } else { None }
}

fn compare(body: &mut Body, test: &str, ty: Type, a: &Value, b: &Value) -> Value {
    body.emit(&ty.as_int(1).to_string(), format!("{test} {a}, {}", b.name))
}

/// The value of `node`, brought under a limit.
pub fn below(body: &mut Body, node: &Node, value: &Value, limit: u32) -> Value {
    match constant(node) {
        Some(elements) => node.ty.constant(&elements.iter().map(|bits| bits % u128::from(limit)).collect::<Vec<_>>()),
        None => body.binary("and", value, &node.ty.constant(&[(1 << limit.ilog2()) - 1])),
    }
}

/// The value of `node`, or one where that would divide by zero or, given a signed dividend, overflow.
fn divisor(body: &mut Body, node: &Node, signed_dividend: Option<&Value>, value: &Value) -> Value {
    let ty = node.ty;
    if let Some(elements) = constant(node) {
        let is_unsafe = |bits| bits == 0 || signed_dividend.is_some() && bits == ty.ones();
        return ty.constant(&elements.iter().map(|&bits| if is_unsafe(bits) { 1 } else { bits }).collect::<Vec<_>>());
    }
    let mut is_unsafe = compare(body, "icmp eq", ty, value, &ty.constant(&[0]));
    if let Some(dividend) = signed_dividend {
        let is_least = compare(body, "icmp eq", ty, dividend, &ty.constant(&[ty.sign()]));
        let negates = compare(body, "icmp eq", ty, value, &ty.constant(&[ty.ones()]));
        let overflows = body.binary("and", &is_least, &negates);
        is_unsafe = body.binary("or", &is_unsafe, &overflows);
    }
    body.select(&is_unsafe, &ty.constant(&[1]), value)
}

/// A conversion that gives zero where LLVM's would give poison.
fn to_integer(body: &mut Body, name: &str, from: Type, value: &Value, to: Type) -> Value {
    let is_signed = name == "fptosi";
    let high = from.power_of_two(((to.bits - u32::from(is_signed)) as i32).min(from.bias() + 1));
    let low = from.sign() | if is_signed { high } else { from.power_of_two(0) };
    let is_above = compare(body, "fcmp ogt", from, value, &from.constant(&[low]));
    let is_under = compare(body, "fcmp olt", from, value, &from.constant(&[high]));
    let fits = body.binary("and", &is_above, &is_under);
    let converted = body.cast(name, value, &to.to_string());
    body.select(&fits, &converted, &to.constant(&[0]))
}

/// Replaces any NaN by the positive quiet one.
fn one_nan(body: &mut Body, ty: Type, value: &Value) -> Value {
    if !ty.is_float {
        return value.clone();
    }
    let is_nan = compare(body, "fcmp uno", ty, value, value);
    body.select(&is_nan, &ty.constant(&[ty.quiet_nan()]), value)
}
