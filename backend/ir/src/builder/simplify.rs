//! Identities that hold for every bit pattern, applied as ops are built.

use super::{Builder, Expression};
use crate::{Builtin, Op, Shape, Ty, Value};

impl Builder<'_> {
    /// A cheaper way to get `op` of well-typed operands, of which a constant one comes second if the op commutes.
    pub(super) fn simplify(&mut self, op: Op, ty: Ty, [a, b, c]: [Value; 3]) -> Option<Value> {
        use Op::*;
        let [ka, kb, kc] = [a, b, c].map(|value| self.as_constant(value));
        let is_lanes = |builder: &Self, value| builder.shape(value) == Shape::Lanes;
        Some(match (op, self.made_by(a)) {
            (Add | Sub | Or | Xor | AndNot, _) if kb == Some(0) => a,
            (Shl | LShr | AShr | RotateLeft, _) if kb.is_some_and(|count| count % u64::from(ty.bits()) == 0) => a,
            (And | Mul, _) if kb == Some(0) => b,
            (AndNot, _) if ka == Some(0) => a,
            (Mul | UDiv | SDiv, _) if kb == Some(1) => a,
            (And, _) if kb == Some(ty.ones()) => a,
            (Or, _) if kb == Some(ty.ones()) => b,
            (And | Or, _) if a == b => a,
            (Xor | Sub | AndNot, _) if a == b => self.constant(ty, 0),
            (Mul, _) if kb.is_some_and(u64::is_power_of_two) => self.op_imm(Shl, a, kb?.ilog2().into()),
            (UDiv, _) if kb.is_some_and(u64::is_power_of_two) => self.op_imm(LShr, a, kb?.ilog2().into()),
            (URem, _) if kb.is_some_and(u64::is_power_of_two) => self.op_imm(And, a, kb? - 1),
            (MulAdd, _) if kc == Some(0) => self.mul(a, b),
            (AddWithCarry, _) if kc == Some(0) => self.add(a, b),
            (SubWithBorrow, _) if kc == Some(0) => self.sub(a, b),
            (Not, Some((Not, [inner, ..]))) => inner,
            (Select, _) if ka == Some(1) || b == c => b,
            (Select, _) if ka == Some(0) => c,

            (Truncate(to), Some((Pack, [low, ..]))) => self.resize(low, to),
            (High, Some((Pack, [_, high, _]))) => high,
            (High, Some((ZeroExtend(_), _))) => self.i32(0),
            (Truncate(to) | ZeroExtend(to), Some((ZeroExtend(_), [inner, ..]))) => self.resize(inner, to),
            (Truncate(to), Some((SignExtend(_), [inner, ..]))) => self.resize_signed(inner, to),
            (Pack, _) if kb == Some(0) => self.resize(a, Ty::I64),
            (Pack, _) if matches!(self.made_by(b), Some((AShr, [of, by, _])) if of == a && self.as_constant(by) == Some(31)) => {
                self.resize_signed(a, Ty::I64)
            }
            (Pack, _)
                if let Some((High, [whole, ..])) = self.made_by(b)
                    && self.low(whole) == a =>
            {
                whole
            }
            // Machines that have no narrow multiply-add use the wide one, and ignore its high half.
            (Truncate(Ty::I32), Some((UMulAddWide | SMulAddWide, [x, y, addend]))) if is_lanes(self, a) => {
                let addend = self.low(addend);
                self.op(MulAdd, &[x, y, addend])
            }

            // The halves of a per-lane `I64` are free to take apart, and `I32` ops are several times as fast.
            (Truncate(Ty::I32), Some((Add, [x, y, _]))) if is_lanes(self, x) != is_lanes(self, y) => {
                let (x, y) = (self.low(x), self.low(y));
                self.add(x, y)
            }
            (LShr, _) if ty == Ty::I64 && is_lanes(self, a) && kb.is_some_and(|count| count & 32 != 0) => {
                let high = self.high(a);
                let shifted = self.op_imm(LShr, high, kb? & 31);
                self.resize(shifted, Ty::I64)
            }
            (Shl, _) if ty == Ty::I64 && is_lanes(self, a) && kb.is_some_and(|count| count & 32 != 0) => {
                let (zero, low) = (self.i32(0), self.low(a));
                let shifted = self.op_imm(Shl, low, kb? & 31);
                self.pack(zero, shifted)
            }
            (AShr, _) if ty == Ty::I64 && is_lanes(self, a) && kb.is_some_and(|count| count & 32 != 0) => {
                let high = self.high(a);
                let shifted = self.op_imm(AShr, high, kb? & 31);
                self.resize_signed(shifted, Ty::I64)
            }
            (And | Or | Xor, _) if ty == Ty::I64 && is_lanes(self, a) && kb.is_some() => {
                let (low, high) = (self.low(a), self.high(a));
                let (low, high) = (self.op_imm(op, low, kb?), self.op_imm(op, high, kb? >> 32));
                self.pack(low, high)
            }

            // Uniform terms gather at the outside of a sum, where they cost one op, or none in an address.
            (Add, _) if !is_lanes(self, a) && is_lanes(self, b) => self.add(b, a),
            (Add, Some((Add, [inner, first, _])))
                if is_lanes(self, a) && !is_lanes(self, first) && !is_lanes(self, b) =>
            {
                let both = self.add(first, b);
                self.add(inner, both)
            }
            (Shl, Some((Add, [inner, term, _])))
                if ty == Ty::I64 && is_lanes(self, a) && !is_lanes(self, term) && kb.is_some() =>
            {
                let (inner, term) = (self.shl(inner, b), self.shl(term, b));
                self.add(inner, term)
            }
            (MulAdd | UMulAddWide | SMulAddWide, _)
                if !is_lanes(self, a) && !is_lanes(self, b) && is_lanes(self, c) =>
            {
                let zero = self.constant(self.ty(c), 0);
                let product = self.op(op, &[a, b, zero]);
                self.add(c, product)
            }
            (And | LShr | Shl, _) => return self.simplify_fields(op, a, kb?),
            _ => return self.simplify_fields(op, a, 0),
        })
    }

    /// The op of the current block whose result `value` is. Unused operands repeat the first.
    pub fn made_by(&self, value: Value) -> Option<(Op, [Value; 3])> {
        match *self.known.expressions.get(&value)? {
            Expression::Op(op, operands) => Some((op, operands)),
            _ => None,
        }
    }

    /// The built-in that `value` is, if it is one of the current block.
    pub fn builtin_behind(&self, value: Value) -> Option<Builtin> {
        match *self.known.expressions.get(&value)? {
            Expression::Builtin(builtin) => Some(builtin),
            _ => None,
        }
    }
}
