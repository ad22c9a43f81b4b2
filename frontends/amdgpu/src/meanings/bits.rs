//! Shifts, fields, counts and other work on bits.

use std::collections::BTreeMap;

use wavecheck_ir::{Op, Ty};

use super::In;
use crate::expr::V;

/// The count is taken modulo the width.
pub fn shift(x: In) -> V {
    x.a.binary(x.op, x.b.to(Ty::I32))
}

/// `width` bits of `value` from `offset`. Both counts use their low five bits, so a width of 32 gives zero.
pub fn extract_field(In { a: value, b: offset, c: width, op, .. }: In) -> V {
    extract(op, value, offset, width & 31)
}

/// As [`extract_field`], with the offset in the low bits of one source and a width of seven bits from bit 16.
pub fn extract_packed_field(In { a: value, b: both, op, .. }: In) -> V {
    let (offset, width) = (both & 63, both.field(16, 7, false));
    width.below(value.bits()).select(extract(op, value, offset, width), value.binary(op, offset))
}

/// `shift` is the right shift that suits the field's sign, and `width` is less than that of `value`.
fn extract<'a>(shift: Op, value: V<'a>, offset: V<'a>, width: V<'a>) -> V<'a> {
    let shifted = value.binary(shift, offset);
    if shift == Op::LShr {
        return shifted & ((value.like(1) << width) - 1);
    }
    let spare = width.like(value.bits()) - width;
    width.ne(0).select((shifted << spare).ashr(spare), 0)
}

pub fn field_mask(In { a: width, b: offset, result, .. }: In) -> V {
    ((width.ir.constant(result, 1) << width) - 1) << offset
}

pub fn insert_field(In { a: mask, b: ones, c: zeros, .. }: In) -> V {
    (mask & ones) | zeros.binary(Op::AndNot, mask)
}

/// The low word of the 64 bits `high:low`, shifted right by the low five bits of `count`.
pub fn align(In { a: high, b: low, c: count, .. }: In) -> V {
    if high.value == low.value {
        return low.binary(Op::RotateLeft, count.like(0) - count);
    }
    (low >> count) | ((high << 1) << !count)
}

/// The count that the op makes, or -1 for zero.
pub fn find_bit(x: In) -> V {
    x.a.ne(0).select(x.a.unary(x.op).to(Ty::I32), u64::MAX)
}

/// How many leading bits equal the sign, or -1 if all do.
pub fn find_sign_change(x: In) -> V {
    find_bit(In { a: x.a ^ x.a.ashr(x.a.bits() - 1), op: Op::LeadingZeros, ..x })
}

pub fn count_ones(value: V) -> V {
    value.unary(Op::CountOnes).to(Ty::I32)
}

/// Adds the number of set bits that belong to lower lanes. The source has the bits of 32 lanes from `FIRST`.
pub fn count_below_lane<const FIRST: u64>(In { a: bits, b: sum, .. }: In) -> V {
    if bits.as_constant() == Some(u32::MAX.into()) {
        let lane = bits.ir.lane();
        return if FIRST == 0 { lane.binary(Op::UMin, 32) } else { lane.binary(Op::USubSat, FIRST) } + sum;
    }
    let lower_lanes = (bits.ir.i64(1) << bits.ir.lane()) - 1;
    count_ones(bits & lower_lanes.half(FIRST == 32)) + sum
}

/// Only the bit of `value`'s width that `index` names.
pub fn bit<'a>(index: V<'a>, value: V<'a>) -> V<'a> {
    value.like(1) << index
}

/// Sets all of each group of four bits that has one set.
pub fn whole_quads(x: In) -> V {
    let pairs = x.a | (x.a >> 1);
    ((pairs | (pairs >> 2)) & 0x1111_1111_1111_1111) * 15
}

/// A bit for each group of four bits, set if any of them is.
pub fn quad_mask(x: In) -> V {
    x.a.routine("quad_mask", &[], x.result, |[a, ..]| (0..16).map(|at| u64::from(a >> (4 * at) & 15 != 0) << at).sum())
}

pub fn double_each_bit(x: In) -> V {
    x.a.routine("double_each_bit", &[], Ty::I64, |[a, ..]| (0..32).map(|at| ((a >> at & 1) * 3) << (2 * at)).sum())
}

pub fn permute_bytes(In { a: high, b: low, c: selectors, .. }: In) -> V {
    match selectors.as_constant() {
        Some(selectors) => pick_bytes([low, high], (selectors as u32).to_le_bytes()),
        None => low.ternary(Op::PickBytes, selectors, high),
    }
}

/// [`Op::PickBytes`] for known selectors. Bytes that move by the same distance from the same word move together.
fn pick_bytes(words: [V; 2], selectors: [u8; 4]) -> V {
    let mut moves = BTreeMap::<_, u64>::new();
    let mut result = words[0].like(0);
    for (selector, at) in selectors.into_iter().map(usize::from).zip(0..) {
        let byte = 0xff << (8 * at);
        match selector {
            0..8 => *moves.entry((selector / 4, (at + 4 - selector % 4) % 4)).or_default() |= byte,
            8..12 => result = result | (words[selector / 2 % 2].field(15 + 16 * (selector as u64 % 2), 1, true) & byte),
            12 => {}
            _ => result = result | byte,
        }
    }
    let moved = |((word, distance), bytes): ((usize, usize), u64)| {
        words[word].binary(Op::RotateLeft, 8 * distance as u64) & bytes
    };
    moves.into_iter().map(moved).fold(result, |result, bytes| result | bytes)
}

/// Any function of three bits. Its truth table lies in the fields `neg`, `abs` and `omod`, lowest first.
pub fn truth_table(x: In) -> V {
    look_up(x.modifiers & 7 | (x.modifiers >> 4 & 7) << 3 | x.modifiers >> 8 << 6, x)
}

/// The same for two sources and a third that is zero. The table is a field of its own.
pub fn short_truth_table(x: In) -> V {
    look_up(x.modifiers, In { c: x.a.like(0), ..x })
}

fn look_up(table: u32, x: In) -> V {
    (0..8).filter(|row| table >> row & 1 != 0).fold(x.a.like(0), |sum, row| {
        let [a, b, c] = [(x.a, 4), (x.b, 2), (x.c, 1)].map(|(value, bit)| if row & bit != 0 { value } else { !value });
        sum | (a & b & c)
    })
}

/// One step of a linear-feedback shift register.
pub fn next_random(state: V) -> V {
    (state << 1) ^ (state.ashr(31) & 197)
}
