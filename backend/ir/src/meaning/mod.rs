//! What each [`Op`] means: one Rust closure for each op and width.
//!
//! The closure's own parameter types are the op's signature. Constant folding, the verifier and the JIT's whole-wave
//! loops are all derived from it, through a [`Visitor`].

mod bits;
mod convert;
mod float;
mod int;

pub use bits::{Absent, Bits, F16};

use crate::{Op, Ty};

/// Receives an op's meaning. Operands that the op does not have are [`Absent`].
pub trait Visitor: Sized {
    type Output;

    /// A meaning that is a few machine instructions, and so worth vectorising.
    fn cheap<A: Bits, B: Bits, C: Bits, R: Bits>(self, f: impl Meaning<A, B, C, R>) -> Self::Output;

    /// A meaning that is best run on one wanted lane at a time.
    fn costly<A: Bits, B: Bits, C: Bits, R: Bits>(self, f: impl Meaning<A, B, C, R>) -> Self::Output {
        self.cheap(f)
    }
}

/// A closure that gives an op its meaning.
pub trait Meaning<A, B, C, R>: Fn(A, B, C) -> R + Copy + Send + Sync + 'static {}
impl<A, B, C, R, F: Fn(A, B, C) -> R + Copy + Send + Sync + 'static> Meaning<A, B, C, R> for F {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    pub operands: [Option<Ty>; 3],
    pub result: Ty,
}

impl Op {
    /// Hands `visitor` the meaning of this op when its controlling operand is a `ty`, if it has one there.
    pub fn visit<V: Visitor>(self, ty: Ty, visitor: V) -> Option<V::Output> {
        int::visit(self, ty, visitor)
            .or_else(|visitor| float::visit(self, ty, visitor))
            .or_else(|visitor| convert::visit(self, ty, visitor))
            .ok()
    }

    pub fn signature(self, ty: Ty) -> Option<Signature> {
        struct Types;
        impl Visitor for Types {
            type Output = Option<Signature>;
            fn cheap<A: Bits, B: Bits, C: Bits, R: Bits>(self, _: impl Meaning<A, B, C, R>) -> Self::Output {
                Some(Signature { operands: [A::TY, B::TY, C::TY], result: R::TY? })
            }
        }
        self.visit(ty, Types)?
    }

    /// Applies the op to one lane's operands.
    pub fn evaluate(self, ty: Ty, operands: [u64; 3]) -> Option<u64> {
        struct Apply([u64; 3]);
        impl Visitor for Apply {
            type Output = u64;
            fn cheap<A: Bits, B: Bits, C: Bits, R: Bits>(self, f: impl Meaning<A, B, C, R>) -> u64 {
                let [a, b, c] = self.0;
                f(A::from_raw(a), B::from_raw(b), C::from_raw(c)).raw()
            }
        }
        self.visit(ty, Apply(operands))
    }
}

/// What a family of ops answers: the visit's result, or the visitor back if the op is not one of the family's.
type Visited<V> = Result<<V as Visitor>::Output, V>;

/// `meaning!(visitor.cost, |a: A, ...| body)` passes a closure of one to three operands to a visitor.
macro_rules! meaning {
    ($v:ident.$cost:ident, |$a:ident: $A:ty| $body:expr) => {
        $v.$cost(move |$a: $A, _: Absent, _: Absent| $body)
    };
    ($v:ident.$cost:ident, |$a:ident: $A:ty, $b:ident: $B:ty| $body:expr) => {
        $v.$cost(move |$a: $A, $b: $B, _: Absent| $body)
    };
    ($v:ident.$cost:ident, |$a:ident: $A:ty, $b:ident: $B:ty, $c:ident: $C:ty| $body:expr) => {
        $v.$cost(move |$a: $A, $b: $B, $c: $C| $body)
    };
}
use meaning;
