//! The form of an ALU instruction's row.

use smallvec::SmallVec;
use wavecheck_amdgpu_isa::Field;
use wavecheck_ir::{Op, Ty};

use crate::meanings::{self, Meaning};

#[derive(Clone)]
pub struct Alu {
    pub result: Type,
    /// The sources in the text, then the destination if it is read, then a flag that the text leaves out.
    pub sources: SmallVec<[Type; 4]>,
    pub meaning: Meaning,
    pub op: Op,
    /// Gives the carry, or whatever else goes to SCC or to a lane mask.
    pub flag: Option<Meaning>,
    /// The modifier fields that the meaning reads for itself.
    pub modifiers: &'static [Field],
    pub(super) quirks: u32,
}

/// How an operand is read. It decides what a constant means, and which modifiers and float modes apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    U16,
    I16,
    /// The low 24 bits of a register, extended to 32.
    U24,
    I24,
    U32,
    I32,
    U64,
    I64,
    F16,
    BF16,
    F32,
    F64,
    /// Two 16-bit elements in a word.
    TwoInts,
    TwoF16,
    TwoBF16,
    /// A single-precision float, or either half of a register as a half-precision one, as `op_sel_hi` says.
    Mixed,
    /// SCC for a scalar instruction, and a lane mask for a vector one.
    Flag,
}

#[derive(Clone, Copy)]
pub enum Quirk {
    /// The first two sources trade places.
    Reversed,
    /// The destination is also a source.
    Accumulates,
    /// The meaning is applied to each half of the operands. The types are those of a half.
    Packed,
    /// The meaning is applied four times: to the word at each of the first four bytes of the first source, to the
    /// second source, and to each element of the third.
    Sliding,
    /// SCC tells whether the result is not zero.
    SetsScc,
    /// Narrow sources are extended to the result's width. With `clamp` all are extended further, and the result
    /// saturates.
    Exact,
    /// `neg` and `abs` change the top bit, though the sources are not floats.
    SignModifiers,
    /// Subnormals are flushed whatever the mode says.
    Flushes,
    /// Subnormal sources are kept whatever the mode says.
    KeepsSubnormals,
    /// The hardware's result is not the correctly rounded one, or not documented to the last bit.
    Approximate,
    /// The meaning gives the IR's one NaN, and the hardware's must take its place.
    PassesNan,
    /// A source of zero can make the result a true infinity, and not one that has overflowed.
    HasPole,
    /// The flag goes to EXEC, and to a destination only if the text has one.
    WritesExec,
    /// The second source is EXEC, which gets the result. The destination gets the old EXEC.
    SavesExec,
    /// The second source is EXEC, which gets the result, as does the destination.
    UpdatesExec,
    /// A 16-bit result goes to the high half of its register.
    HighHalf,
    /// The halves of a [`Type::Mixed`] source are bfloats.
    MixesBfloats,
    /// An inline float is a half, even for a source that is an integer.
    HalfConstants,
    /// `clamp` asks for a format that is not modelled.
    RefusesClamp,
}

pub fn alu(result: Type, sources: &[Type], meaning: Meaning) -> Alu {
    Alu { result, sources: sources.into(), meaning, op: Op::Replace, flag: None, modifiers: &[], quirks: 0 }
}

/// An instruction with `count` sources of its result's type.
pub fn same(ty: Type, count: usize, meaning: Meaning) -> Alu {
    alu(ty, &[ty; 3][..count], meaning)
}

pub fn unary(ty: Type, op: Op) -> Alu {
    same(ty, 1, meanings::unary).op(op)
}

pub fn binary(ty: Type, op: Op) -> Alu {
    same(ty, 2, meanings::binary).op(op)
}

impl Alu {
    pub fn op(self, op: Op) -> Self {
        Self { op, ..self }
    }

    pub fn flag(self, flag: Meaning) -> Self {
        Self { flag: Some(flag), ..self }
    }

    pub fn reads(self, modifiers: &'static [Field]) -> Self {
        Self { modifiers, ..self }
    }

    pub fn with(self, quirk: Quirk) -> Self {
        Self { quirks: self.quirks | 1 << quirk as u32, ..self }
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks >> quirk as u32 & 1 != 0
    }
}

impl Type {
    pub fn ty(self) -> Ty {
        match self {
            Type::Flag => Ty::I1,
            Type::U16 | Type::I16 | Type::F16 | Type::BF16 => Ty::I16,
            Type::U64 | Type::I64 | Type::F64 => Ty::I64,
            _ => Ty::I32,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Type::I16 | Type::I24 | Type::I32 | Type::I64)
    }

    /// Whether it is one float in an IEEE format.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32 | Type::F64 | Type::Mixed)
    }

    /// The type of each half, if it has two.
    pub fn element(self) -> Option<Type> {
        match self {
            Type::TwoInts => Some(Type::U16),
            Type::TwoF16 => Some(Type::F16),
            Type::TwoBF16 => Some(Type::BF16),
            _ => None,
        }
    }
}
