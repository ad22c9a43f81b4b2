//! What the source allows for one element of a result or of memory.

use num_bigint::BigUint;
use smallvec::SmallVec;

use crate::values::scalar::{Scalar, ones};

/// A set of bit patterns. It is made of pieces, lowest first, that are allowed independently.
#[derive(Clone, Debug, PartialEq)]
pub struct Allowed(pub(crate) SmallVec<[(Scalar, u32); 1]>);

/// Why anything at all is allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    /// The set cannot be bounded, as after `reassoc`, or where the order of work-items decides.
    Unbounded,
    Undef,
    Poison,
}

impl Allowed {
    pub(crate) fn new(value: Scalar, bits: u32) -> Allowed {
        Allowed([(value, bits)].into())
    }

    /// The one value that has these little-endian bytes, cut to a width.
    pub fn exactly(bytes: &[u8], bits: u32) -> Allowed {
        Allowed::new(Scalar::wrapped(&BigUint::from_bytes_le(bytes).into(), bits), bits)
    }

    pub fn bits(&self) -> u32 {
        self.0.iter().map(|(_, bits)| bits).sum()
    }

    /// Whether some value is ruled out, so that comparing with it checks something.
    pub fn is_bounded(&self) -> bool {
        self.freedom().is_none()
    }

    pub fn freedom(&self) -> Option<Freedom> {
        let freedom = |(value, bits): &(Scalar, u32)| match value {
            Scalar::Poison => Some(Freedom::Poison),
            Scalar::Undef => Some(Freedom::Undef),
            Scalar::Unknown => Some(Freedom::Unbounded),
            Scalar::Loose(loose) => (loose.spans.count() > ones(*bits).into()).then_some(Freedom::Unbounded),
            Scalar::Partial(partial) => (partial.open == ones(*bits)).then_some(if partial.is_undef {
                Freedom::Undef
            } else {
                Freedom::Unbounded
            }),
            // The low bits of an address show only its alignment, which is too little to call a comparison.
            Scalar::Pointer(pointer) => (pointer.real_bits < 64).then_some(Freedom::Unbounded),
            Scalar::Known(_) | Scalar::Wide(_) => None,
        };
        self.0.iter().map(freedom).min().flatten()
    }

    /// Whether it has exactly one member.
    pub fn is_exact(&self) -> bool {
        self.0.iter().all(|(value, _)| value.number().is_some())
    }

    /// Whether a value is a member. Its bytes are little-endian, and what lies above [`Allowed::bits`] is ignored.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        let mut from = 0;
        self.0.iter().all(|(value, bits)| {
            let start = from;
            from += *bits as usize;
            if *bits > 64 {
                let found = BigUint::from_bytes_le(bytes) >> start & ((BigUint::from(1u8) << *bits) - 1u8);
                return value.number().is_none_or(|number| number == found);
            }
            let window = bytes.iter().skip(start / 8).take(9).rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
            let found = (window >> (start % 8)) as u64 & ones(*bits);
            match value {
                Scalar::Loose(loose) => loose.spans.meets((found, found)),
                Scalar::Pointer(pointer) if pointer.real_bits < 64 => true,
                _ => value.partial(*bits).is_none_or(|partial| found & !partial.open == partial.bits),
            }
        })
    }

    /// Its members as inclusive ranges, if it is one piece of plain values.
    pub fn ranges(&self) -> Option<Vec<(u64, u64)>> {
        let [(value, _)] = &self.0[..] else { return None };
        Some(value.spans()?.iter().collect())
    }

    /// A member, as little-endian bytes: the middle of the first range of each piece.
    pub fn typical(&self) -> Vec<u8> {
        let member = |(value, bits): &(Scalar, u32)| match value {
            Scalar::Loose(loose) => loose.spans.iter().next().map_or(0, |(low, high)| low + (high - low) / 2).into(),
            _ => value.number().unwrap_or_else(|| value.partial(*bits).map_or(0, |partial| partial.bits).into()),
        };
        let number = self.0.iter().rev().fold(BigUint::ZERO, |high, piece| high << piece.1 | member(piece));
        let mut bytes = number.to_bytes_le();
        bytes.resize(self.bits().div_ceil(8) as usize, 0);
        bytes
    }
}
