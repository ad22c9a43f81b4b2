//! Float arithmetic and comparisons.

use rustc_apfloat::{Float as _, ieee};

use super::{Absent, Bits, F16, Visited, Visitor, meaning};
use crate::{Op, Round, Ty};

pub(super) fn visit<V: Visitor>(op: Op, ty: Ty, v: V) -> Visited<V> {
    match ty {
        Ty::I16 => float_16(op, v),
        Ty::I32 => float_32(op, v),
        Ty::I64 => float_64(op, v),
        Ty::I1 | Ty::I8 => Err(v),
    }
}

/// A float format, with the host type that its arithmetic is done in.
pub(super) trait Float: Bits {
    /// For binary16 this is `f64`, which is so much wider that rounding twice does no harm, even in a fused multiply-add.
    type Host;
    type Soft: rustc_apfloat::Float;
    const FRACTION_BITS: u32;
    const SIGN: u64 = Self::TY.unwrap().sign_bit();
    const INFINITY: u64 = Self::SIGN - (1 << Self::FRACTION_BITS);
    const QUIET_NAN: u64 = Self::INFINITY | 1 << (Self::FRACTION_BITS - 1);

    fn get(self) -> Self::Host;

    /// Rounds to this format, and makes a NaN canonical.
    fn put(value: Self::Host) -> Self;

    #[inline]
    fn soft(self) -> Self::Soft {
        Self::Soft::from_bits(self.raw().into())
    }

    #[inline]
    fn from_soft(value: Self::Soft) -> Self {
        Self::from_raw(if value.is_nan() { Self::QUIET_NAN } else { value.to_bits() as u64 })
    }
}

impl Float for F16 {
    type Host = f64;
    type Soft = ieee::Half;
    const FRACTION_BITS: u32 = 10;

    #[inline]
    fn get(self) -> f64 {
        self.to_f64()
    }

    #[inline]
    fn put(value: f64) -> F16 {
        F16::from_f64(value)
    }
}

macro_rules! host_float {
    ($($F:ty: $Soft:ty;)*) => {$(
        impl Float for $F {
            type Host = $F;
            type Soft = $Soft;
            const FRACTION_BITS: u32 = <$F>::MANTISSA_DIGITS - 1;

            #[inline(always)]
            fn get(self) -> $F {
                self
            }

            #[inline(always)]
            fn put(value: $F) -> $F {
                <$F>::from_bits(if value.is_nan() { Self::QUIET_NAN as _ } else { value.to_bits() })
            }
        }
    )*};
}

host_float! {
    f32: ieee::Single;
    f64: ieee::Double;
}

impl From<Round> for rustc_apfloat::Round {
    fn from(round: Round) -> Self {
        match round {
            Round::NearestEven => Self::NearestTiesToEven,
            Round::TowardZero => Self::TowardZero,
            Round::Up => Self::TowardPositive,
            Round::Down => Self::TowardNegative,
            Round::NearestAway => Self::NearestTiesToAway,
        }
    }
}

macro_rules! float {
    ($($name:ident: $F:ty, $cost:ident;)*) => {$(
        // The negated comparisons are meant: they hold for unordered operands.
        #[allow(clippy::neg_cmp_op_on_partial_ord, clippy::double_comparisons)]
        fn $name<V: Visitor>(op: Op, v: V) -> Visited<V> {
            type F = $F;
            type Host = <F as Float>::Host;

            /// For two numbers. Equal ones differ at most in the sign of a zero, which the bitwise op settles.
            #[inline(always)]
            fn lesser(a: Host, b: Host) -> Host {
                if a == b { Host::from_bits(a.to_bits() | b.to_bits()) } else if a < b { a } else { b }
            }

            #[inline(always)]
            fn greater(a: Host, b: Host) -> Host {
                if a == b { Host::from_bits(a.to_bits() & b.to_bits()) } else if a > b { a } else { b }
            }

            #[inline(always)]
            fn passing<const N: usize>(result: F, operands: [F; N]) -> F {
                let mut nan = F::from_raw(F::SIGN);
                for index in (0..N).rev() {
                    nan = if operands[index].get().is_nan() { operands[index] } else { nan };
                }
                if result.get().is_nan() { F::from_raw(nan.raw() | F::QUIET_NAN) } else { result }
            }

            Ok(match op {
                Op::FAdd => meaning!(v.$cost, |a: F, b: F| F::put(a.get() + b.get())),
                Op::FSub => meaning!(v.$cost, |a: F, b: F| F::put(a.get() - b.get())),
                Op::FMul => meaning!(v.$cost, |a: F, b: F| F::put(a.get() * b.get())),
                Op::FDiv => meaning!(v.$cost, |a: F, b: F| F::put(a.get() / b.get())),
                Op::Fma => meaning!(v.$cost, |a: F, b: F, c: F| F::put(a.get().mul_add(b.get(), c.get()))),
                Op::FAddPassing => meaning!(v.$cost, |a: F, b: F| passing(F::put(a.get() + b.get()), [a, b])),
                Op::FSubPassing => meaning!(v.$cost, |a: F, b: F| passing(F::put(a.get() - b.get()), [a, b])),
                Op::FMulPassing => meaning!(v.$cost, |a: F, b: F| passing(F::put(a.get() * b.get()), [a, b])),
                Op::FmaPassing => {
                    meaning!(v.$cost, |a: F, b: F, c: F| passing(F::put(a.get().mul_add(b.get(), c.get())), [a, b, c]))
                }
                // Written plainly, LLVM drops the choice of NaN and leaves the host's, which is negative on x86.
                Op::Sqrt => meaning!(v.$cost, |a: F| {
                    F::put(if a.get() >= 0.0 { a.get().abs().sqrt().copysign(a.get()) } else { Host::NAN })
                }),
                Op::FAddRounded(round) => {
                    meaning!(v.costly, |a: F, b: F| F::from_soft(a.soft().add_r(b.soft(), round.into()).value))
                }
                Op::FMulRounded(round) => {
                    meaning!(v.costly, |a: F, b: F| F::from_soft(a.soft().mul_r(b.soft(), round.into()).value))
                }
                Op::FmaRounded(round) => meaning!(v.costly, |a: F, b: F, c: F| {
                    F::from_soft(a.soft().mul_add_r(b.soft(), c.soft(), round.into()).value)
                }),
                // `lesser` and `greater` give their second operand when either is a NaN.
                Op::FMin => meaning!(v.$cost, |a: F, b: F| {
                    F::put(if b.get().is_nan() { a.get() } else { lesser(a.get(), b.get()) })
                }),
                Op::FMax => meaning!(v.$cost, |a: F, b: F| {
                    F::put(if b.get().is_nan() { a.get() } else { greater(a.get(), b.get()) })
                }),
                Op::FMinimum => meaning!(v.$cost, |a: F, b: F| {
                    F::put(if a.get().is_nan() { a.get() } else { lesser(a.get(), b.get()) })
                }),
                Op::FMaximum => meaning!(v.$cost, |a: F, b: F| {
                    F::put(if a.get().is_nan() { a.get() } else { greater(a.get(), b.get()) })
                }),
                Op::FRound(Round::NearestEven) => meaning!(v.$cost, |a: F| F::put(a.get().round_ties_even())),
                Op::FRound(Round::TowardZero) => meaning!(v.$cost, |a: F| F::put(a.get().trunc())),
                Op::FRound(Round::Up) => meaning!(v.$cost, |a: F| F::put(a.get().ceil())),
                Op::FRound(Round::Down) => meaning!(v.$cost, |a: F| F::put(a.get().floor())),
                Op::FRound(Round::NearestAway) => meaning!(v.costly, |a: F| F::put(a.get().round())),
                Op::Ldexp => meaning!(v.costly, |a: F, b: i32| match b {
                    // The power of two is exact in the host type, so the product rounds once.
                    -126..=127 => F::put(a.get() * Host::from(f32::from_bits(((b + 127) as u32) << 23))),
                    _ => F::from_soft(a.soft().scalbn(b.clamp(-4096, 4096))),
                }),
                Op::FlushSubnormal => meaning!(v.cheap, |a: F| {
                    if a.raw() & <F as Float>::INFINITY == 0 { F::from_raw(a.raw() & F::SIGN) } else { a }
                }),
                Op::FCmp(holds) => match holds.0 {
                    1 => meaning!(v.$cost, |a: F, b: F| a.get() < b.get()),
                    2 => meaning!(v.$cost, |a: F, b: F| a.get() == b.get()),
                    3 => meaning!(v.$cost, |a: F, b: F| a.get() <= b.get()),
                    4 => meaning!(v.$cost, |a: F, b: F| a.get() > b.get()),
                    5 => meaning!(v.$cost, |a: F, b: F| (a.get() < b.get()) | (a.get() > b.get())),
                    6 => meaning!(v.$cost, |a: F, b: F| a.get() >= b.get()),
                    7 => meaning!(v.$cost, |a: F, b: F| !(a.get().is_nan() | b.get().is_nan())),
                    8 => meaning!(v.$cost, |a: F, b: F| a.get().is_nan() | b.get().is_nan()),
                    9 => meaning!(v.$cost, |a: F, b: F| !(a.get() >= b.get())),
                    10 => meaning!(v.$cost, |a: F, b: F| !((a.get() < b.get()) | (a.get() > b.get()))),
                    11 => meaning!(v.$cost, |a: F, b: F| !(a.get() > b.get())),
                    12 => meaning!(v.$cost, |a: F, b: F| !(a.get() <= b.get())),
                    13 => meaning!(v.$cost, |a: F, b: F| a.get() != b.get()),
                    14 => meaning!(v.$cost, |a: F, b: F| !(a.get() < b.get())),
                    always_or_never => meaning!(v.costly, |_a: F, _b: F| always_or_never != 0),
                },
                Op::FClass => meaning!(v.cheap, |a: F, b: u32| b >> class(a) & 1 != 0),
                _ => return Err(v),
            })
        }
    )*};
}

float! {
    float_16: F16, costly;
    float_32: f32, cheap;
    float_64: f64, cheap;
}

/// The number of the class, as [`Op::FClass`] counts them.
#[inline(always)]
fn class<F: Float>(value: F) -> u32 {
    let magnitude = value.raw() & !F::SIGN;
    let rank =
        u32::from(magnitude != 0) + u32::from(magnitude >> F::FRACTION_BITS != 0) + u32::from(magnitude == F::INFINITY);
    if magnitude > F::INFINITY {
        u32::from(magnitude >= F::QUIET_NAN)
    } else if value.raw() & F::SIGN != 0 {
        5 - rank
    } else {
        6 + rank
    }
}
