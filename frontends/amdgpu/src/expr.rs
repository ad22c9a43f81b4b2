//! IR values with operators, so that a meaning reads as a formula.

use std::cell::{RefCell, RefMut};
use std::ops;

use smallvec::SmallVec;
use wavecheck_ir::{Block, Builder, Builtin, Fault, FloatCmp, IntCmp, Op, Reg, Routine, Shape, Ty, Value};

/// A shared handle on the builder.
#[derive(Clone, Copy)]
pub struct Ir<'a>(pub &'a RefCell<Builder<'a>>);

impl<'a> Ir<'a> {
    /// The borrow lasts to the end of the statement, so nothing else in that statement may build.
    pub fn builder(self) -> RefMut<'a, Builder<'a>> {
        self.0.borrow_mut()
    }

    pub fn new_block(self) -> Block {
        self.builder().new_block()
    }

    pub fn read(self, reg: Reg) -> V<'a> {
        self.make(|b| b.read(reg))
    }

    pub fn write(self, reg: Reg, value: V) {
        self.builder().write(reg, value.value);
    }

    pub fn report(self, fault: Fault, lanes: V) {
        self.builder().report(fault, lanes.value);
    }

    pub fn make(self, build: impl FnOnce(&mut Builder) -> Value) -> V<'a> {
        self.wrap(build(&mut self.builder()))
    }

    pub fn wrap(self, value: Value) -> V<'a> {
        V { ir: self, value }
    }

    pub fn constant(self, ty: Ty, bits: u64) -> V<'a> {
        self.make(|b| b.constant(ty, bits))
    }

    pub fn bool(self, value: bool) -> V<'a> {
        self.constant(Ty::I1, value.into())
    }

    pub fn i32(self, value: u32) -> V<'a> {
        self.constant(Ty::I32, value.into())
    }

    pub fn i64(self, value: u64) -> V<'a> {
        self.constant(Ty::I64, value)
    }

    pub fn builtin(self, builtin: Builtin) -> V<'a> {
        self.make(|b| b.builtin(builtin))
    }

    pub fn lane(self) -> V<'a> {
        self.builtin(Builtin::LaneId)
    }
}

/// A value. `>>` is the logical shift, and a number on the right of an operator takes the type of the left.
#[derive(Clone, Copy)]
pub struct V<'a> {
    pub ir: Ir<'a>,
    pub value: Value,
}

/// A value, or a number that becomes one.
pub trait Operand<'a>: Copy {
    fn beside(self, other: V<'a>) -> V<'a>;
}

impl<'a> Operand<'a> for V<'a> {
    fn beside(self, _: V<'a>) -> V<'a> {
        self
    }
}

impl<'a> Operand<'a> for u64 {
    fn beside(self, other: V<'a>) -> V<'a> {
        other.like(self)
    }
}

impl<'a> V<'a> {
    pub fn ty(self) -> Ty {
        self.ir.builder().ty(self.value)
    }

    pub fn bits(self) -> u64 {
        self.ty().bits().into()
    }

    pub fn is_uniform(self) -> bool {
        self.ir.builder().shape(self.value) == Shape::Uniform
    }

    pub fn as_constant(self) -> Option<u64> {
        self.ir.builder().as_constant(self.value)
    }

    /// A constant of this value's type.
    pub fn like(self, bits: u64) -> Self {
        self.ir.constant(self.ty(), bits)
    }

    pub fn unary(self, op: Op) -> Self {
        self.ir.make(|b| b.op(op, &[self.value]))
    }

    pub fn binary(self, op: Op, other: impl Operand<'a>) -> Self {
        let other = other.beside(self);
        self.ir.make(|b| b.op(op, &[self.value, other.value]))
    }

    pub fn ternary(self, op: Op, second: Self, third: Self) -> Self {
        self.ir.make(|b| b.op(op, &[self.value, second.value, third.value]))
    }

    /// A plain function of this value and up to three others.
    pub fn routine(
        self,
        name: &'static str,
        others: &[Self],
        result: Ty,
        function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let args: SmallVec<[Value; 4]> = [self].iter().chain(others).map(|it| it.value).collect();
        self.ir.make(|b| b.routine(Routine::new(name, result, function), &args))
    }

    pub fn cmp(self, holds: IntCmp, other: impl Operand<'a>) -> Self {
        self.binary(Op::Cmp(holds), other)
    }

    pub fn eq(self, other: impl Operand<'a>) -> Self {
        self.cmp(IntCmp::Eq, other)
    }

    pub fn ne(self, other: impl Operand<'a>) -> Self {
        self.cmp(IntCmp::Ne, other)
    }

    /// Unsigned.
    pub fn below(self, other: impl Operand<'a>) -> Self {
        self.cmp(IntCmp::ULt, other)
    }

    pub fn is_negative(self) -> Self {
        self.cmp(IntCmp::SLt, 0)
    }

    pub fn fcmp(self, holds: FloatCmp, other: impl Operand<'a>) -> Self {
        self.binary(Op::FCmp(holds), other)
    }

    pub fn select(self, then: Self, otherwise: impl Operand<'a>) -> Self {
        self.ternary(Op::Select, then, otherwise.beside(then))
    }

    pub fn ashr(self, count: impl Operand<'a>) -> Self {
        self.shift(Op::AShr, count)
    }

    /// The count is taken modulo the width.
    fn shift(self, op: Op, count: impl Operand<'a>) -> Self {
        self.binary(op, count.beside(self).to(Ty::I32))
    }

    /// Truncated or zero-extended.
    pub fn to(self, ty: Ty) -> Self {
        self.ir.make(|b| b.resize(self.value, ty))
    }

    /// Truncated or sign-extended.
    pub fn to_signed(self, ty: Ty) -> Self {
        self.ir.make(|b| b.resize_signed(self.value, ty))
    }

    pub fn extend(self, ty: Ty, is_signed: bool) -> Self {
        if is_signed { self.to_signed(ty) } else { self.to(ty) }
    }

    /// `width` bits from bit `at`, extended to this value's width.
    pub fn field(self, at: u64, width: u64, is_signed: bool) -> Self {
        let bits = self.bits();
        match (is_signed, at + width == bits) {
            (true, _) => (self << (bits - at - width)).ashr(bits - width),
            (false, true) => self >> at,
            (false, false) => (self >> at) & ((1 << width) - 1),
        }
    }

    /// This value with `width` bits from bit `at` replaced by the low bits of `field`.
    pub fn with_field(self, at: u64, width: u64, field: Self) -> Self {
        let ones = u64::MAX >> (64 - width);
        let is_clean = field.bits() <= width || at + width == self.bits();
        let field = if is_clean { field.to(self.ty()) } else { field.to(self.ty()) & ones };
        (self & !(ones << at)) | (field << at)
    }

    /// The low or the high half of an `I32` or an `I64`.
    pub fn half(self, is_high: bool) -> Self {
        match (self.ty(), is_high) {
            (Ty::I64, true) => self.unary(Op::High),
            (Ty::I64, false) => self.to(Ty::I32),
            (_, true) => (self >> 16).to(Ty::I16),
            (_, false) => self.to(Ty::I16),
        }
    }

    /// The value of twice the width that has this one as its low half.
    pub fn join(self, high: Self) -> Self {
        match self.ty() {
            Ty::I32 => self.binary(Op::Pack, high),
            Ty::I16 => self.to(Ty::I32) | (high.to(Ty::I32) << 16),
            _ => self.to(Ty::I16) | (high.to(Ty::I16) << 8),
        }
    }

    pub fn fneg(self) -> Self {
        self ^ self.ty().sign_bit()
    }

    pub fn fabs(self) -> Self {
        self & !self.ty().sign_bit()
    }

    /// The mask that has these uniform bits.
    pub fn to_mask(self) -> Self {
        self.ir.make(|b| b.bits_to_mask(self.value))
    }

    /// This mask as a uniform `I64`.
    pub fn to_bits(self) -> Self {
        self.ir.make(|b| b.mask_to_bits(self.value))
    }

    /// What each lane finds in the lane that `source` names.
    pub fn shuffle(self, source: Self) -> Self {
        match self.ty() {
            Ty::I1 => self.to(Ty::I32).shuffle(source).ne(0),
            _ => self.ir.make(|b| b.shuffle(self.value, source.value)),
        }
    }
}

macro_rules! operators {
    ($($trait:ident $name:ident $method:ident $op:ident;)*) => {$(
        impl<'a, R: Operand<'a>> ops::$trait<R> for V<'a> {
            type Output = Self;

            fn $name(self, other: R) -> Self {
                self.$method(Op::$op, other)
            }
        }
    )*};
}

operators! {
    Add add binary Add;
    Sub sub binary Sub;
    Mul mul binary Mul;
    BitAnd bitand binary And;
    BitOr bitor binary Or;
    BitXor bitxor binary Xor;
    Shl shl shift Shl;
    Shr shr shift LShr;
}

impl ops::Not for V<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}
