//! Compares: a destination, a predicate and a type, as in `v_cmpx_lt_f32`.

use wavecheck_ir::{FloatCmp, IntCmp, Op};

use super::Quirk::*;
use super::Type::*;
use super::alu::{Alu, Type, alu};
use crate::meanings::{binary, bits};

/// Each has the outcomes for which it holds as the bits of its index: less, equal, greater and unordered.
const FLOAT_PREDICATES: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];

pub fn row(mnemonic: &str) -> Option<Alu> {
    let (rest, ty) = mnemonic.rsplit_once('_')?;
    let (destination, predicate) = rest.rsplit_once('_')?;
    let ty = match ty {
        "u16" => U16,
        "i16" => I16,
        "u32" | "b32" => U32,
        "i32" => I32,
        "u64" | "b64" => U64,
        "i64" => I64,
        "f16" => F16,
        "f32" => F32,
        "f64" => F64,
        _ => return None,
    };
    let compare = compare(predicate, ty)?;
    match destination {
        "v_cmp" | "s_cmp" | "s" => Some(compare),
        "v_cmpx" => Some(compare.with(WritesExec)),
        "s_cmpk" => Some(compare.with(Accumulates).with(Reversed)),
        _ => None,
    }
}

fn compare(predicate: &str, ty: Type) -> Option<Alu> {
    let by_sign = |signed, unsigned| Op::Cmp(if ty.is_signed() { signed } else { unsigned });
    let op = match predicate {
        "f" => return Some(alu(Flag, &[ty, ty], |x| x.a.ir.bool(false))),
        "t" | "tru" => return Some(alu(Flag, &[ty, ty], |x| x.a.ir.bool(true))),
        "class" => return Some(alu(Flag, &[ty, U32], binary).op(Op::FClass).with(KeepsSubnormals)),
        "bitcmp0" => return Some(alu(Flag, &[ty, U32], |x| (x.a & bits::bit(x.b, x.a)).eq(0))),
        "bitcmp1" => return Some(alu(Flag, &[ty, U32], |x| (x.a & bits::bit(x.b, x.a)).ne(0))),
        _ if ty.is_float() => Op::FCmp(FloatCmp(FLOAT_PREDICATES.iter().position(|&name| name == predicate)? as u8)),
        "eq" => Op::Cmp(IntCmp::Eq),
        "ne" | "lg" => Op::Cmp(IntCmp::Ne),
        "lt" => by_sign(IntCmp::SLt, IntCmp::ULt),
        "le" => by_sign(IntCmp::SLe, IntCmp::ULe),
        "gt" => by_sign(IntCmp::SGt, IntCmp::UGt),
        "ge" => by_sign(IntCmp::SGe, IntCmp::UGe),
        _ => return None,
    };
    Some(alu(Flag, &[ty, ty], binary).op(op))
}
