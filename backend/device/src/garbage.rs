//! The seeded contents of whatever nothing has defined. No byte of it is zero, because zero hides bugs.

use wavecheck_jit::{GARBAGE_WORDS, LANES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GarbageSource {
    /// Registers that the ABI does not set.
    Registers,
    SharedMemory,
    PrivateMemory,
    /// Results that the guest's specification leaves undefined.
    UndefinedResults,
    /// What a widened load finds past the end of an allocation, and the gaps between kernel arguments.
    Padding,
}

impl GarbageSource {
    pub const ALL: [GarbageSource; 5] = {
        use GarbageSource::*;
        [Registers, SharedMemory, PrivateMemory, UndefinedResults, Padding]
    };
}

/// A choice of garbage for each source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Garbage {
    seeds: [u64; 5],
    inverted: [bool; 5],
    zeroed: [bool; 5],
}

impl Garbage {
    pub fn new(seed: u64) -> Garbage {
        Garbage { seeds: [seed; 5], inverted: [false; 5], zeroed: [false; 5] }
    }

    /// The same, but for unrelated garbage in one source.
    pub fn reseeded(mut self, source: GarbageSource) -> Garbage {
        self.seeds[source as usize] = mix(self.seeds[source as usize].wrapping_add(1));
        self
    }

    /// The same, but with every bit of one source flipped. This shows a dependence on a single bit, which reseeding
    /// misses half of the time; reseeding shows one on the difference of two words, which this misses.
    pub fn inverted(mut self, source: GarbageSource) -> Garbage {
        self.inverted[source as usize] ^= true;
        self
    }

    /// The same, but with zeros for one source. This shows a test against zero, which all other garbage fails alike.
    pub fn zeroed(mut self, source: GarbageSource) -> Garbage {
        self.zeroed[source as usize] = true;
        self
    }
}

pub(crate) struct Pools([Vec<u32>; 5]);

impl Pools {
    pub fn new(garbage: &Garbage) -> Pools {
        Pools(std::array::from_fn(|source| {
            let start = mix(garbage.seeds[source]).wrapping_add((source as u64) << 32);
            let flip = if garbage.inverted[source] { u32::MAX } else { 0 };
            let word = |index| (mix(start.wrapping_add(index)) as u32).to_le_bytes().map(|byte| byte.clamp(1, 254));
            let kept = if garbage.zeroed[source] { 0 } else { u32::MAX };
            (0..GARBAGE_WORDS as u64).map(|index| (u32::from_le_bytes(word(index)) ^ flip) & kept).collect()
        }))
    }

    pub fn words(&self, source: GarbageSource) -> &[u32] {
        &self.0[source as usize]
    }

    /// One plane's worth. Different keys mostly give different ones.
    #[inline]
    pub fn plane(&self, source: GarbageSource, key: usize) -> &[u32; LANES] {
        let start = key.wrapping_mul(67) % (GARBAGE_WORDS - LANES);
        self.words(source)[start..].first_chunk().expect("the start leaves room for a plane")
    }

    /// The byte that belongs at an address.
    pub fn byte(&self, source: GarbageSource, address: u64) -> u8 {
        let bytes: &[u8] = bytemuck::cast_slice(self.words(source));
        bytes[(address % bytes.len() as u64) as usize]
    }

    /// Extends `words` to `length`. Each word depends only on its index.
    pub fn extend(&self, source: GarbageSource, words: &mut Vec<u32>, length: usize) {
        while words.len() < length {
            let rest = &self.words(source)[words.len() % GARBAGE_WORDS..];
            words.extend_from_slice(&rest[..rest.len().min(length - words.len())]);
        }
    }
}

/// SplitMix64's step and finaliser.
fn mix(state: u64) -> u64 {
    let x = state.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
