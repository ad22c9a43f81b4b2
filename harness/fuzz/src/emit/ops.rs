//! Each operation, with the guards that give it one result for any operands.

use wavecheck_llvm_ir::{self as llvm, BinaryOp, Body, CastOp, Flags, FloatPredicate, IntPredicate, Op, Operand};

use crate::tree::{Kind, Node};
use crate::types::Type;

/// Writes the operation of `node`, whose children have these values.
pub fn operation(body: &mut Body, node: &Node, name: &str, immediate: u64, operands: &[Operand]) -> Operand {
    let (ty, from, result) = (node.ty, node.children[0].ty, node.ty.llvm());
    let intrinsic = |body: &mut Body, types: &[Type], result: &llvm::Type, operands: &[Operand]| {
        let suffixes: String = types.iter().map(|ty| format!(".{}", ty.llvm().suffix())).collect();
        body.call(&format!("llvm.{}{suffixes}", name.trim_start_matches("llvm.")), result, operands)
    };
    const KNOWN: &str = "the generator names only operations that exist";
    let (binary, cast) = (|| BinaryOp::named(name).expect(KNOWN), || CastOp::named(name).expect(KNOWN));
    let predicate = name.split_once(' ').map_or("", |(_, predicate)| predicate);
    match (name, operands) {
        ("add" | "sub" | "mul" | "and" | "or" | "xor" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem", [a, b]) => {
            body.binary(binary(), a, b)
        }
        ("shl" | "lshr" | "ashr", [a, count]) => {
            let count = below(body, &node.children[1], count, ty.bits);
            body.binary(binary(), a, &count)
        }
        ("ushl.sat" | "sshl.sat", [a, count]) => {
            let count = below(body, &node.children[1], count, ty.bits);
            intrinsic(body, &[ty], &result, &[a.clone(), count])
        }
        ("udiv" | "urem" | "sdiv" | "srem", [a, b]) => {
            let divisor = divisor(body, &node.children[1], name.starts_with('s').then_some(a), b);
            body.binary(binary(), a, &divisor)
        }
        ("ctlz" | "cttz" | "abs", [a]) => intrinsic(body, &[ty], &result, &[a.clone(), Operand::int(1, 0)]),
        ("fneg", [a]) => body.emit(Op::FNeg { flags: Flags::NONE, value: a.clone() }),
        ("freeze", [a]) => body.emit(Op::Freeze(a.clone())),
        ("select", [condition, yes, no]) => body.select(condition, yes, no),
        (_, [a, b]) if name.starts_with("icmp ") => body.icmp(IntPredicate::named(predicate).expect(KNOWN), a, b),
        (_, [a, b]) if name.starts_with("fcmp ") => body.fcmp(FloatPredicate::named(predicate).expect(KNOWN), a, b),
        ("zext" | "sext" | "trunc" | "fpext" | "fptrunc" | "sitofp" | "uitofp", [a]) => body.cast(cast(), a, &result),
        ("fptosi" | "fptoui", [a]) => to_integer(body, cast(), from, a, ty),
        ("fptosi.sat" | "fptoui.sat" | "scmp" | "ucmp", _) => intrinsic(body, &[ty, from], &result, operands),
        ("ldexp", _) => intrinsic(body, &[ty, node.children[1].ty], &result, operands),
        // Which NaN an operation gives is open, and a signalling one may behave in either of two ways.
        ("bitcast", [a]) => {
            let settled = one_nan(body, from, a);
            let cast = body.cast(CastOp::BitCast, &settled, &result);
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
            if is_settled { chosen } else { body.binary(BinaryOp::FAdd, &chosen, &ty.constant(&[0])) }
        }
        ("is.fpclass", [a]) => intrinsic(body, &[from], &result, &[a.clone(), Operand::int(32, immediate)]),
        (_, [_, _]) if name.ends_with(".with.overflow") => {
            let aggregate =
                intrinsic(body, &[from], &llvm::Type::structure([from.llvm(), from.as_int(1).llvm()]), operands);
            body.emit(Op::ExtractValue { aggregate, path: vec![immediate as u32] })
        }
        ("extractelement", [vector, index]) => {
            let index = below(body, &node.children[1], index, from.lanes);
            body.emit(Op::ExtractElement { vector: vector.clone(), index })
        }
        ("insertelement", [vector, element, index]) => {
            let index = below(body, &node.children[2], index, from.lanes);
            body.emit(Op::InsertElement { vector: vector.clone(), element: element.clone(), index })
        }
        ("shufflevector", [a, b]) => {
            let pick = |lane: u32| u128::from(immediate >> (4 * lane) & 15) % u128::from(2 * from.lanes);
            let mask = ty.as_int(32).constant(&(0..ty.lanes).map(pick).collect::<Vec<_>>());
            body.emit(Op::ShuffleVector { a: a.clone(), b: b.clone(), mask })
        }
        // The rest are intrinsics that are defined everywhere.
        _ => intrinsic(body, &[from], &result, operands),
    }
}

fn constant(node: &Node) -> Option<&[u128]> {
    if let Kind::Constant(elements) = &node.kind { Some(elements) } else { None }
}

/// The value of `node`, brought under a limit.
pub fn below(body: &mut Body, node: &Node, value: &Operand, limit: u32) -> Operand {
    match constant(node) {
        Some(elements) => node.ty.constant(&elements.iter().map(|bits| bits % u128::from(limit)).collect::<Vec<_>>()),
        None => body.binary(BinaryOp::And, value, &node.ty.constant(&[(1 << limit.ilog2()) - 1])),
    }
}

/// The value of `node`, or one where that would divide by zero or, given a signed dividend, overflow.
fn divisor(body: &mut Body, node: &Node, signed_dividend: Option<&Operand>, value: &Operand) -> Operand {
    let ty = node.ty;
    if let Some(elements) = constant(node) {
        let is_unsafe = |bits| bits == 0 || signed_dividend.is_some() && bits == ty.ones();
        return ty.constant(&elements.iter().map(|&bits| if is_unsafe(bits) { 1 } else { bits }).collect::<Vec<_>>());
    }
    let mut is_unsafe = body.icmp(IntPredicate::Eq, value, &ty.constant(&[0]));
    if let Some(dividend) = signed_dividend {
        let is_least = body.icmp(IntPredicate::Eq, dividend, &ty.constant(&[ty.sign()]));
        let negates = body.icmp(IntPredicate::Eq, value, &ty.constant(&[ty.ones()]));
        let overflows = body.binary(BinaryOp::And, &is_least, &negates);
        is_unsafe = body.binary(BinaryOp::Or, &is_unsafe, &overflows);
    }
    body.select(&is_unsafe, &ty.constant(&[1]), value)
}

/// A conversion that gives zero where LLVM's would give poison.
fn to_integer(body: &mut Body, op: CastOp, from: Type, value: &Operand, to: Type) -> Operand {
    let is_signed = op == CastOp::FPToSI;
    let high = from.power_of_two(((to.bits - u32::from(is_signed)) as i32).min(from.bias() + 1));
    let low = from.sign() | if is_signed { high } else { from.power_of_two(0) };
    let is_above = body.fcmp(FloatPredicate::Ogt, value, &from.constant(&[low]));
    let is_under = body.fcmp(FloatPredicate::Olt, value, &from.constant(&[high]));
    let fits = body.binary(BinaryOp::And, &is_above, &is_under);
    let converted = body.cast(op, value, &to.llvm());
    body.select(&fits, &converted, &to.constant(&[0]))
}

/// Replaces any NaN by the positive quiet one.
fn one_nan(body: &mut Body, ty: Type, value: &Operand) -> Operand {
    if !ty.is_float {
        return value.clone();
    }
    let is_nan = body.fcmp(FloatPredicate::Uno, value, value);
    body.select(&is_nan, &ty.constant(&[ty.quiet_nan()]), value)
}
