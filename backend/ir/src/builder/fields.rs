//! Identities on the fields of an `I32`, which code that packs halves and bytes into words keeps taking apart again.

use super::{Builder, Expression};
use crate::{Builtin, Op, Ty, Value};

/// How many ops back a value is followed.
const DEPTH: u32 = 5;

impl Builder<'_> {
    /// A cheaper way to get `op` of `a`, and of the constant `k` if it has a second operand.
    pub(super) fn simplify_fields(&mut self, op: Op, a: Value, k: u64) -> Option<Value> {
        let ones = Ty::I32.ones();
        let wanted = match (op, self.ty(a), self.made_by(a)) {
            (Op::ZeroExtend(Ty::I32), from @ (Ty::I8 | Ty::I16), Some((Op::Truncate(_), [word, ..])))
                if self.ty(word) == Ty::I32 =>
            {
                return Some(self.op_imm(Op::And, word, from.ones()));
            }
            (Op::LShr, Ty::I32, Some((Op::Shl, [inner, by, _]))) if self.as_constant(by) == Some(k) => {
                return Some(self.op_imm(Op::And, inner, ones >> (k % 32)));
            }
            (Op::And, Ty::I32, _) => k,
            (Op::Shl, Ty::I32, _) => ones >> (k % 32),
            (Op::LShr, Ty::I32, _) => ones << (k % 32) & ones,
            (Op::Truncate(to), Ty::I32, _) => to.ones(),
            _ => return None,
        };
        let (simpler, possible) = (self.same_in(a, wanted, DEPTH), self.possible_bits(a, DEPTH));
        match op {
            Op::And | Op::LShr if possible & wanted == 0 => Some(self.i32(0)),
            Op::And if possible & !wanted == 0 => Some(a),
            _ if simpler == a => None,
            Op::Truncate(_) => Some(self.op(op, &[simpler])),
            _ => Some(self.op_imm(op, simpler, k)),
        }
    }

    /// An earlier `I32` that has the same `wanted` bits as `value`, or else `value`.
    fn same_in(&self, value: Value, wanted: u64, depth: u32) -> Value {
        let lacks = |part| self.possible_bits(part, depth) & wanted == 0;
        let earlier = match self.made_by(value).filter(|_| depth != 0) {
            Some((Op::Or, [a, b, _])) if lacks(a) => b,
            Some((Op::Or, [a, b, _])) if lacks(b) => a,
            Some((Op::And, [a, b, _])) if self.as_constant(b).is_some_and(|kept| wanted & !kept == 0) => a,
            _ => return value,
        };
        self.same_in(earlier, wanted, depth - 1)
    }

    /// The bits that may be set.
    fn possible_bits(&self, value: Value, depth: u32) -> u64 {
        let ones = self.ty(value).ones();
        let of = |operand| self.possible_bits(operand, depth - 1);
        let count = |operand| self.as_constant(operand).map(|count| count % u64::from(self.ty(value).bits()));
        let bits = match self.known.expressions.get(&value).filter(|_| depth != 0) {
            Some(&Expression::Op(Op::And, [a, b, _])) => Some(of(a) & of(b)),
            Some(&Expression::Op(Op::Or | Op::Xor, [a, b, _])) => Some(of(a) | of(b)),
            Some(&Expression::Op(Op::Shl, [a, b, _])) => count(b).map(|count| of(a) << count),
            Some(&Expression::Op(Op::LShr, [a, b, _])) => count(b).map(|count| of(a) >> count),
            Some(&Expression::Op(Op::ZeroExtend(_) | Op::Truncate(_), [a, ..])) => Some(of(a)),
            Some(Expression::Builtin(Builtin::LaneId)) => Some(63),
            _ => self.as_constant(value),
        };
        bits.unwrap_or(ones) & ones
    }
}
