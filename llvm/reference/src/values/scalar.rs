//! One element of a value. Vectors and aggregates are rows of these.

use std::rc::Rc;

use num_bigint::{BigInt, BigUint};
use smallvec::{SmallVec, smallvec};

use super::loose::{Loose, Spans};
use crate::stop::{Cause, Misdeed, Result, stop};

/// A set with more members than this is not tried one by one.
pub const FEW: usize = 16;

/// The bit patterns that an element may have. It does not know its own type, since memory has none.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Known(u64),
    /// Known, and at least 2^64.
    Wide(Rc<BigUint>),
    /// An address with its provenance. An integer that was made from a pointer may be one too.
    Pointer(Pointer),
    Loose(Rc<Loose>),
    Partial(Rc<Partial>),
    Undef,
    Poison,
    /// Anything, and perhaps poison. Unlike poison, it does not show that the source is at fault.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub address: u64,
    pub object: u32,
    /// How many of the low bits any run would give it. Where a compiler places the object, the rest are our own.
    pub real_bits: u8,
}

/// Some bits that are known, and some that are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partial {
    /// Zero where `open` is set.
    pub bits: u64,
    pub open: u64,
    /// Whether the open bits are undef, and not just unknown to us.
    pub is_undef: bool,
}

pub type Row = SmallVec<[Scalar; 4]>;

/// The value with the low `bits` bits set.
pub fn ones(bits: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(bits)).unwrap_or(0)
}

/// The low `bits` bits, read as signed.
pub fn signed(value: u64, bits: u32) -> i64 {
    let spare = 64 - bits.clamp(1, 64);
    (value << spare) as i64 >> spare
}

impl From<bool> for Scalar {
    fn from(holds: bool) -> Scalar {
        Scalar::Known(holds.into())
    }
}

impl From<BigUint> for Scalar {
    fn from(number: BigUint) -> Scalar {
        u64::try_from(&number).map_or_else(|_| Scalar::Wide(number.into()), Scalar::Known)
    }
}

impl From<Partial> for Scalar {
    fn from(partial: Partial) -> Scalar {
        match partial.open {
            0 => Scalar::Known(partial.bits),
            _ => Scalar::Partial(Partial { bits: partial.bits & !partial.open, ..partial }.into()),
        }
    }
}

impl Scalar {
    /// The low `bits` bits of a number, in two's complement.
    pub fn wrapped(number: &BigInt, bits: u32) -> Scalar {
        match i128::try_from(number) {
            Ok(small) if bits <= 64 => Scalar::Known(small as u64 & ones(bits)),
            _ => (number & ((BigInt::from(1) << bits) - 1u8)).into_parts().1.into(),
        }
    }

    /// Any value of that width, but not poison.
    pub fn any(bits: u32) -> Scalar {
        if bits > 64 { Scalar::Unknown } else { Partial { bits: 0, open: ones(bits), is_undef: false }.into() }
    }

    /// The one value that it has, if that fits 64 bits.
    pub fn exact(&self) -> Option<u64> {
        match self {
            Scalar::Known(bits) => Some(*bits),
            Scalar::Pointer(pointer) if pointer.real_bits == 64 => Some(pointer.address),
            Scalar::Loose(loose) => loose.spans.only(),
            _ => None,
        }
    }

    /// The one value that it has.
    pub fn number(&self) -> Option<BigUint> {
        match self {
            Scalar::Wide(number) => Some((**number).clone()),
            other => other.exact().map(BigUint::from),
        }
    }

    /// The value, where the source must fix it to go on. `role` says what it is for.
    pub fn decided(&self, role: &'static str) -> Result<u64> {
        self.exact().map_or_else(|| self.undecided(role), Ok)
    }

    /// Why a value that is not fixed cannot play its role.
    pub fn undecided<T>(&self, role: &'static str) -> Result<T> {
        match self {
            Scalar::Poison => stop(Misdeed::Poison(role)),
            _ if self.is_undef() => stop(Misdeed::Undef(role)),
            _ => stop(Cause::Undecided(role)),
        }
    }

    pub fn is_undef(&self) -> bool {
        matches!(self, Scalar::Undef) || matches!(self, Scalar::Partial(partial) if partial.is_undef)
    }

    /// What is known of each bit, unless it may be poison or is too wide.
    pub fn partial(&self, bits: u32) -> Option<Partial> {
        let (value, open) = match self {
            _ if bits > 64 => return None,
            Scalar::Known(value) => (*value, 0),
            Scalar::Pointer(pointer) => (pointer.address, !ones(pointer.real_bits.into())),
            Scalar::Loose(loose) => loose.spans.common_bits(),
            Scalar::Partial(partial) => return Some(**partial),
            Scalar::Undef => (0, u64::MAX),
            Scalar::Wide(_) | Scalar::Poison | Scalar::Unknown => return None,
        };
        Some(Partial { bits: value & !open & ones(bits), open: open & ones(bits), is_undef: self.is_undef() })
    }

    /// Its members as ranges, if it is a set of plain values.
    pub fn spans(&self) -> Option<Spans> {
        match self {
            Scalar::Loose(loose) => Some(loose.spans.clone()),
            Scalar::Partial(partial) if !partial.is_undef => Some(Spans::of_bits(partial.bits, partial.open)),
            other => other.exact().map(Spans::one),
        }
    }

    /// Its members, if they are few.
    pub fn members(&self) -> Option<SmallVec<[Scalar; 2]>> {
        match self {
            Scalar::Wide(_) => Some(smallvec![self.clone()]),
            _ => {
                let spans = self.spans().filter(|spans| spans.count() <= FEW as u128)?;
                Some(spans.iter().flat_map(|(low, high)| low..=high).map(Scalar::Known).collect())
            }
        }
    }

    /// Whatever either may be.
    pub fn or(&self, other: &Scalar) -> Scalar {
        if self == other {
            return self.clone();
        }
        self.spans().zip(other.spans()).map_or(Scalar::Unknown, |(a, b)| a.with(&b).into())
    }

    /// What comes of operands that cannot be tried one by one.
    pub fn vague(operands: &[&Scalar]) -> Scalar {
        if operands.iter().any(|operand| **operand == Scalar::Poison) {
            Scalar::Poison
        } else if operands.iter().any(|operand| operand.is_undef()) && !operands.contains(&&Scalar::Unknown) {
            Scalar::Undef
        } else {
            Scalar::Unknown
        }
    }

    pub fn frozen(&self, bits: u32) -> Scalar {
        match self {
            Scalar::Undef | Scalar::Poison | Scalar::Unknown => Scalar::any(bits),
            Scalar::Partial(partial) => Partial { is_undef: false, ..**partial }.into(),
            other => other.clone(),
        }
    }

    pub fn select(condition: &Scalar, a: &Scalar, b: &Scalar) -> Scalar {
        match (condition.exact(), condition) {
            (Some(0), _) => b.clone(),
            (Some(_), _) => a.clone(),
            (None, Scalar::Poison | Scalar::Unknown) => condition.clone(),
            (None, _) if condition.is_undef() && a != b => Scalar::vague(&[condition]),
            (None, _) => a.or(b),
        }
    }
}

/// Calls `visit` with every way to choose one thing from each list.
pub fn each_choice<T: Clone, const N: usize>(lists: [&[T]; N], mut visit: impl FnMut([T; N])) {
    let count: usize = lists.iter().map(|list| list.len()).product();
    for mut number in 0..count {
        visit(lists.map(|list| {
            let thing = list[number % list.len()].clone();
            number /= list.len();
            thing
        }));
    }
}

/// Applies a function of known values to sets of them.
pub fn lift<const N: usize>(operands: [&Scalar; N], meaning: impl Fn([&Scalar; N]) -> Scalar) -> Scalar {
    if operands.iter().all(|operand| matches!(operand, Scalar::Known(_) | Scalar::Wide(_))) {
        return meaning(operands);
    }
    let members = operands.map(|operand| operand.members().unwrap_or_default());
    let count = members.iter().fold(1usize, |count, list| count.saturating_mul(list.len()));
    let mut all: Option<Scalar> = None;
    if count <= FEW * FEW {
        each_choice(members.each_ref().map(|list| &list[..]), |choice| {
            let result = meaning(choice.each_ref());
            all = Some(all.as_ref().map_or_else(|| result.clone(), |all| all.or(&result)));
        });
    }
    all.unwrap_or_else(|| Scalar::vague(&operands))
}

/// As [`lift`], for operands of at most 64 bits.
pub fn lift_words<const N: usize>(operands: [&Scalar; N], meaning: impl Fn([u64; N]) -> Scalar) -> Scalar {
    lift(operands, |known| meaning(known.map(|operand| operand.exact().unwrap_or(0))))
}
