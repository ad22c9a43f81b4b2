//! The pure ops. [`crate::meaning`] gives each its types and its meaning.

use crate::Ty;

/// A pure, total function of up to three values, applied to each lane.
///
/// Integer ops take `I8` to `I64` and wrap. The bitwise ones, `Select`, `Cmp(Eq)` and `Cmp(Ne)` take `I1` too.
/// Float ops take `I16` to `I64`, keep subnormals, and round to nearest even unless they name another rounding.
/// **A float op's NaN result is always the positive quiet NaN with no payload**, so that no result depends on the host.
/// The ops that pass a NaN on are the one exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    /// `a * b + c`.
    MulAdd,
    /// The high half of the double-width product.
    UMulHi,
    SMulHi,
    /// `a * b + c`, for `I32` factors and an `I64` addend and result.
    UMulAddWide,
    SMulAddWide,
    /// Division by zero gives all ones, and its remainder is the dividend. `MIN / -1` wraps.
    UDiv,
    SDiv,
    URem,
    SRem,
    /// `a + b + c`, where `c` is an `I1`.
    AddWithCarry,
    /// Whether that sum overflows, as unsigned.
    CarryOut,
    /// `a - b - c`, where `c` is an `I1`.
    SubWithBorrow,
    /// Whether that difference is below zero, as unsigned.
    BorrowOut,
    UAddSat,
    SAddSat,
    USubSat,
    SSubSat,
    UMin,
    UMax,
    SMin,
    SMax,
    Abs,

    And,
    Or,
    Xor,
    /// `a & !b`.
    AndNot,
    Not,
    /// The count of a shift or rotation is always an `I32`, and is taken modulo the width.
    Shl,
    LShr,
    AShr,
    RotateLeft,
    /// These counts have the operand's type. Zero has as many leading and trailing zeros as it has bits.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    ReverseBits,
    /// On `I32`s. Each byte of `b` picks one of the eight bytes of `c:a` (0 to 7), the sign of one of its four halves
    /// (8 to 11), zeros (12) or ones.
    PickBytes,

    Cmp(IntCmp),
    /// `if a { b } else { c }`.
    Select,
    /// `b`: the update of an atomic exchange.
    Replace,
    /// `if a == c { b } else { a }`: the update of an atomic compare-and-swap.
    ReplaceIfEqual,

    ZeroExtend(Ty),
    SignExtend(Ty),
    Truncate(Ty),
    /// An `I64` from its low and high `I32` halves.
    Pack,
    /// The high half of an `I64`.
    High,

    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `a * b + c`, rounded once.
    Fma,
    Sqrt,
    /// As `FAdd`, `FSub`, `FMul` and `Fma`, but the result is the first operand that is a NaN, made quiet. With no such
    /// operand, a NaN result is negative.
    FAddPassing,
    FSubPassing,
    FMulPassing,
    FmaPassing,
    FAddRounded(Round),
    FMulRounded(Round),
    FmaRounded(Round),
    /// IEEE 754-2019 `minimumNumber` and `maximumNumber`: any NaN loses to a number, and -0 is below +0.
    FMin,
    FMax,
    /// IEEE 754-2019 `minimum` and `maximum`: a NaN wins, and -0 is below +0.
    FMinimum,
    FMaximum,
    /// Rounds to an integral value.
    FRound(Round),
    /// `a * 2^b`, where `b` is a signed `I32`.
    Ldexp,
    /// Turns a subnormal into the zero of its sign, and keeps the bits of anything else.
    FlushSubnormal,
    FCmp(FloatCmp),
    /// Whether `a` is in a class whose bit is set in the `I32` `b`. From bit 0: signalling NaN, quiet NaN, -inf,
    /// -normal, -subnormal, -0, +0, +subnormal, +normal, +inf.
    FClass,

    FloatToFloat(Ty, Round),
    /// From `I32` or `I64` floats to the bits of a bfloat16.
    FloatToBf16(Round),
    /// From `I32` or `I64` integers to the float of the given width.
    UIntToFloat(Ty, Round),
    SIntToFloat(Ty, Round),
    /// To an integer of the given width. Rounds toward zero and saturates; NaN gives zero.
    FloatToUInt(Ty),
    FloatToSInt(Ty),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntCmp {
    Eq,
    Ne,
    ULt,
    ULe,
    UGt,
    UGe,
    SLt,
    SLe,
    SGt,
    SGe,
}

/// The outcomes for which a float comparison holds. Combine them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatCmp(pub u8);

impl FloatCmp {
    pub const LESS: FloatCmp = FloatCmp(1);
    pub const EQUAL: FloatCmp = FloatCmp(2);
    pub const GREATER: FloatCmp = FloatCmp(4);
    pub const UNORDERED: FloatCmp = FloatCmp(8);
}

impl std::ops::BitOr for FloatCmp {
    type Output = FloatCmp;

    fn bitor(self, other: FloatCmp) -> FloatCmp {
        FloatCmp(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Round {
    NearestEven,
    TowardZero,
    Up,
    Down,
    NearestAway,
}

impl Op {
    /// Every op, with each choice of its parameters. Some of those have no meaning at any width.
    pub fn all() -> Vec<Op> {
        use IntCmp::*;
        use Op::*;
        #[rustfmt::skip]
    let mut ops = vec![
        Add, Sub, Mul, MulAdd, UMulHi, SMulHi, UMulAddWide, SMulAddWide, UDiv, SDiv, URem, SRem, AddWithCarry, CarryOut,
        SubWithBorrow, BorrowOut, UAddSat, SAddSat, USubSat, SSubSat, UMin, UMax, SMin, SMax, Abs, And, Or, Xor, AndNot,
        Not, Shl, LShr, AShr, RotateLeft, LeadingZeros, TrailingZeros, CountOnes, ReverseBits, Select, Replace,
        ReplaceIfEqual, Pack, High, FAdd, FSub, FMul, FDiv, Fma, Sqrt, FMin, FMax, FMinimum, FMaximum, Ldexp,
        FlushSubnormal, FClass, FAddPassing, FSubPassing, FMulPassing, FmaPassing, PickBytes,
    ];
        ops.extend([Eq, Ne, ULt, ULe, UGt, UGe, SLt, SLe, SGt, SGe].map(Cmp));
        ops.extend((0..16).map(|holds| FCmp(FloatCmp(holds))));
        for to in Ty::ALL {
            ops.extend([ZeroExtend, SignExtend, Truncate, FloatToUInt, FloatToSInt].map(|op| op(to)));
        }
        for round in [Round::NearestEven, Round::TowardZero, Round::Up, Round::Down, Round::NearestAway] {
            ops.extend([FAddRounded, FMulRounded, FmaRounded, FRound, FloatToBf16].map(|op| op(round)));
            ops.extend(
                Ty::ALL.into_iter().flat_map(|to| [FloatToFloat, UIntToFloat, SIntToFloat].map(|op| op(to, round))),
            );
        }
        ops
    }

    /// The operand whose type picks the op's instance.
    pub fn controlling_operand(self) -> usize {
        usize::from(self == Op::Select)
    }

    /// The op that gives the same result with its first two operands swapped.
    pub fn mirrored(self) -> Option<Op> {
        use IntCmp::*;
        use Op::*;
        const OPPOSITES: [(IntCmp, IntCmp); 4] = [(ULt, UGt), (ULe, UGe), (SLt, SGt), (SLe, SGe)];
        match self {
            MulAdd | UMulHi | SMulHi | UMulAddWide | SMulAddWide | AddWithCarry | CarryOut | Fma | Cmp(Eq | Ne) => {
                Some(self)
            }
            Cmp(test) => OPPOSITES
                .into_iter()
                .flat_map(|(a, b)| [(a, b), (b, a)])
                .find(|pair| pair.0 == test)
                .map(|pair| Cmp(pair.1)),
            FCmp(FloatCmp(holds)) => Some(FCmp(FloatCmp(holds & 10 | holds >> 2 & 1 | holds << 2 & 4))),
            _ => self.is_commutative().then_some(self),
        }
    }

    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | UMin | UMax | SMin | SMax | FAdd | FMul)
    }
}
