//! Short names for ops, and small compositions of them.

use std::cmp::Ordering;

use super::Builder;
use crate::{FloatCmp, IntCmp, Op, Shape, Ty, Value};

macro_rules! named {
    ($($name:ident($($arg:ident),*) = $op:ident;)*) => {$(
        pub fn $name(&mut self, $($arg: Value),*) -> Value {
            self.op(Op::$op, &[$($arg),*])
        }
    )*};
}

impl Builder<'_> {
    named! {
        add(a, b) = Add;
        sub(a, b) = Sub;
        mul(a, b) = Mul;
        and(a, b) = And;
        or(a, b) = Or;
        xor(a, b) = Xor;
        and_not(a, b) = AndNot;
        not(a) = Not;
        shl(a, count) = Shl;
        lshr(a, count) = LShr;
        ashr(a, count) = AShr;
        select(condition, then, otherwise) = Select;
        pack(low, high) = Pack;
        high(a) = High;
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Ty::I1, value.into())
    }

    pub fn i32(&mut self, value: u32) -> Value {
        self.constant(Ty::I32, value.into())
    }

    pub fn i64(&mut self, value: u64) -> Value {
        self.constant(Ty::I64, value)
    }

    /// `op` on a value and a constant of the type that the op wants there.
    pub fn op_imm(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let ty = op.signature(self.ty(a)).and_then(|signature| signature.operands[1]).unwrap_or(self.ty(a));
        let b = self.constant(ty, bits);
        self.op(op, &[a, b])
    }

    pub fn cmp(&mut self, holds: IntCmp, a: Value, b: Value) -> Value {
        self.op(Op::Cmp(holds), &[a, b])
    }

    pub fn fcmp(&mut self, holds: FloatCmp, a: Value, b: Value) -> Value {
        self.op(Op::FCmp(holds), &[a, b])
    }

    /// Truncates or zero-extends, or does nothing.
    pub fn resize(&mut self, value: Value, to: Ty) -> Value {
        match to.cmp(&self.ty(value)) {
            Ordering::Less => self.op(Op::Truncate(to), &[value]),
            Ordering::Equal => value,
            Ordering::Greater => self.op(Op::ZeroExtend(to), &[value]),
        }
    }

    /// Truncates or sign-extends, or does nothing.
    pub fn resize_signed(&mut self, value: Value, to: Ty) -> Value {
        if to > self.ty(value) { self.op(Op::SignExtend(to), &[value]) } else { self.resize(value, to) }
    }

    /// The low half of an `I64`.
    pub fn low(&mut self, value: Value) -> Value {
        self.resize(value, Ty::I32)
    }

    /// Flips a float's sign bit, and nothing else.
    pub fn fneg(&mut self, value: Value) -> Value {
        self.op_imm(Op::Xor, value, self.ty(value).sign_bit())
    }

    /// Clears a float's sign bit, and nothing else.
    pub fn fabs(&mut self, value: Value) -> Value {
        self.op_imm(Op::And, value, !self.ty(value).sign_bit())
    }

    /// Whether any lane of a mask is set, as a uniform `I1`.
    pub fn any(&mut self, mask: Value) -> Value {
        if self.shape(mask) == Shape::Uniform {
            return mask;
        }
        let bits = self.mask_to_bits(mask);
        self.op_imm(Op::Cmp(IntCmp::Ne), bits, 0)
    }

    /// The number of a mask's lowest lane, as a uniform `I32`; 64 if it has none.
    pub fn first_lane(&mut self, mask: Value) -> Value {
        let bits = self.mask_to_bits(mask);
        let lane = self.op(Op::TrailingZeros, &[bits]);
        self.low(lane)
    }
}
