//! The bytes of one allocation. Each is known, or undef, or poison, or a part of a set or of a pointer.

use std::ops::Range;
use std::rc::Rc;

use num_bigint::BigUint;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Region;
use crate::values::bits::{extract, join};
use crate::values::scalar::Scalar;

const KNOWN: u8 = 0;
const UNDEF: u8 = 1;
const POISON: u8 = 2;
const UNKNOWN: u8 = 3;
/// The first byte of an entry in [`Object::held`], and each later one.
const HEAD: u8 = 4;
const TAIL: u8 = 5;
/// Set beside any of those once the guest has stored there.
const WRITTEN: u8 = 0x80;

pub type Pieces = SmallVec<[(Scalar, u32); 1]>;

#[derive(Clone, Debug)]
pub struct Object {
    /// What messages call it.
    pub name: Rc<str>,
    pub region: Region,
    pub address: u64,
    /// As in a [`Pointer`](crate::values::scalar::Pointer) to it.
    pub real_bits: u8,
    pub condition: Condition,
    /// The one work-item that can reach it by its address, where each has its own memory there.
    pub owner: Option<u32>,
    bytes: Vec<u8>,
    states: Vec<u8>,
    /// Values that bytes cannot hold, by their offsets, with their sizes.
    held: FxHashMap<usize, (Scalar, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Writable,
    Constant,
    Dead,
    /// It is defined elsewhere, or has an initialiser that we cannot read.
    Missing,
}

impl Object {
    /// An object whose bytes are all undef.
    pub fn new(name: Rc<str>, region: Region, address: u64, real_bits: u8, size: usize) -> Object {
        let (bytes, states, held) = (vec![0; size], vec![UNDEF; size], FxHashMap::default());
        Object { name, region, address, real_bits, condition: Condition::Writable, owner: None, bytes, states, held }
    }

    /// Whether one work-item can change what another sees in it.
    pub fn is_common(&self) -> bool {
        self.region != Region::Private && self.condition == Condition::Writable
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Makes it undef again, at a size.
    pub fn clear(&mut self, size: usize) {
        self.bytes.resize(size, 0);
        self.states.clear();
        self.states.resize(size, UNDEF);
        self.held.clear();
    }

    /// Replaces all of it with known bytes, which the guest has not written.
    pub fn set(&mut self, bytes: Vec<u8>) {
        (self.states, self.bytes) = (vec![KNOWN; bytes.len()], bytes);
        self.held.clear();
    }

    /// Forgets that the guest has written anything.
    pub fn settle(&mut self) {
        self.states.iter_mut().for_each(|state| *state &= !WRITTEN);
    }

    /// Its bytes. They mean something only where [`Object::is_known`] holds.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_known(&self, range: Range<usize>) -> bool {
        self.states[range].iter().all(|state| state & !WRITTEN == KNOWN)
    }

    pub fn is_written(&self, range: Range<usize>) -> bool {
        self.states[range].iter().any(|state| state & WRITTEN != 0)
    }

    pub fn read(&self, range: Range<usize>) -> Scalar {
        if range.len() <= 8 && self.is_known(range.clone()) {
            return Scalar::Known(self.bytes[range].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        }
        join(&self.pieces(range))
    }

    /// What a range holds, in the largest pieces that lose nothing, with their widths in bits.
    pub fn pieces(&self, range: Range<usize>) -> Pieces {
        let (mut pieces, mut at) = (Pieces::new(), range.start);
        while at < range.end {
            let state = self.states[at] & !WRITTEN;
            let alike =
                || self.states[at..range.end].iter().take(8).take_while(|other| *other & !WRITTEN == state).count();
            let (value, size) = match state {
                KNOWN => (self.read(at..at + alike()), alike()),
                UNDEF => (Scalar::Undef, alike()),
                POISON => (Scalar::Poison, alike()),
                UNKNOWN => (Scalar::Unknown, alike()),
                _ => {
                    let head = self.head(at);
                    let (whole, whole_size) = &self.held[&head];
                    let size = (head + whole_size).min(range.end) - at;
                    (extract(whole, 8 * *whole_size as u32, 8 * (at - head) as u32, 8 * size as u32), size)
                }
            };
            pieces.push((value, 8 * size as u32));
            at += size;
        }
        pieces
    }

    /// The bytes of the set or the pointer that a byte is part of.
    pub fn held_at(&self, at: usize) -> Option<Range<usize>> {
        let head = matches!(self.states[at] & !WRITTEN, HEAD | TAIL).then(|| self.head(at))?;
        Some(head..head + self.held[&head].1)
    }

    fn head(&self, at: usize) -> usize {
        at - self.states[..=at].iter().rev().take_while(|state| *state & !WRITTEN == TAIL).count()
    }

    /// Cuts in two any held value that has bytes on both sides of `at`.
    fn cut(&mut self, at: usize) {
        if self.states.get(at).is_some_and(|state| state & !WRITTEN == TAIL) {
            let head = self.head(at);
            let end = head + self.held[&head].1;
            let halves = [head..at, at..end].map(|half| (self.read(half.clone()), half));
            halves.into_iter().for_each(|(value, half)| self.put(half, &value));
        }
    }

    pub fn write(&mut self, range: Range<usize>, value: &Scalar) {
        self.cut(range.start);
        self.cut(range.end);
        self.put(range, value);
    }

    /// Writes a range that no held value straddles. An entry that is left behind is never looked up again.
    fn put(&mut self, range: Range<usize>, value: &Scalar) {
        let state = match value {
            Scalar::Known(word) => {
                let digits = word.to_le_bytes().into_iter().chain(std::iter::repeat(0));
                self.bytes[range.clone()].iter_mut().zip(digits).for_each(|(byte, digit)| *byte = digit);
                KNOWN
            }
            Scalar::Wide(number) => {
                let digits = BigUint::to_bytes_le(number).into_iter().chain(std::iter::repeat(0));
                self.bytes[range.clone()].iter_mut().zip(digits).for_each(|(byte, digit)| *byte = digit);
                KNOWN
            }
            Scalar::Undef => UNDEF,
            Scalar::Poison => POISON,
            Scalar::Unknown => UNKNOWN,
            _ => {
                self.held.insert(range.start, (value.clone(), range.len()));
                TAIL
            }
        };
        self.states[range.clone()].fill(state | WRITTEN);
        if state == TAIL {
            self.states[range.start] = HEAD | WRITTEN;
        }
    }
}
