//! The steps of whole-wave loops that LLVM does not turn into a few vector instructions by itself.
//!
//! A function here is unsafe because, when its `AVX2` is set, the host must have that.
#![allow(clippy::missing_safety_doc)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::hint::black_box;

/// The lanes of one vector, at the widest that the kernels use.
pub const CHUNK: usize = 8;

#[repr(align(32))]
struct Table([[u32; CHUNK]; 1 << CHUNK]);

/// Given bit tests, LLVM makes masked stores, which the next op's loads must wait for. So it gets a table that it cannot see into.
static WORDS: Table = {
    let (mut table, mut nth) = ([[0; CHUNK]; 1 << CHUNK], 0);
    while nth < CHUNK << CHUNK {
        table[nth / CHUNK][nth % CHUNK] = (((nth / CHUNK) >> (nth % CHUNK)) as u32 & 1).wrapping_neg();
        nth += 1;
    }
    Table(table)
};

/// All ones for each of the first `N` lanes that is in the mask, and zero for the others.
#[inline(always)]
pub fn expand<const N: usize>(mask: u64) -> [u32; N] {
    let (mut words, table) = ([0; N], black_box(&WORDS.0));
    for chunk in 0..N / CHUNK {
        words[CHUNK * chunk..][..CHUNK].copy_from_slice(&table[(mask >> (CHUNK * chunk)) as u8 as usize]);
    }
    words
}

/// The reverse of [`expand`].
#[inline(always)]
pub(crate) unsafe fn collect<const AVX2: bool>(words: &[u32; 32]) -> u32 {
    let mut mask = 0;
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        for chunk in 0..32 / CHUNK {
            // SAFETY: the caller's promise, and the chunk is inside the array.
            let signs = unsafe { _mm256_movemask_ps(_mm256_loadu_ps(words.as_ptr().add(CHUNK * chunk).cast())) };
            mask |= (signs as u32) << (CHUNK * chunk);
        }
        return mask;
    }
    for (lane, word) in words.iter().enumerate() {
        mask |= word & 1 << lane;
    }
    mask
}

/// Whether each of some whole chunks of words is `step` more than the one before it, with wrapping.
#[inline(always)]
pub unsafe fn rises<const AVX2: bool>(words: &[u32], step: u32) -> bool {
    #[cfg(target_arch = "x86_64")]
    if AVX2 {
        // SAFETY: the caller's promise, and each load is of a whole chunk.
        unsafe {
            let (start, step) = (_mm256_set1_epi32(words[0] as i32), _mm256_set1_epi32(step as i32));
            let mut wanted =
                _mm256_add_epi32(start, _mm256_mullo_epi32(step, _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
            let mut misses = _mm256_setzero_si256();
            for chunk in words.as_chunks::<CHUNK>().0 {
                misses = _mm256_or_si256(misses, _mm256_xor_si256(_mm256_loadu_si256(chunk.as_ptr().cast()), wanted));
                wanted = _mm256_add_epi32(wanted, _mm256_slli_epi32::<3>(step));
            }
            return _mm256_testz_si256(misses, misses) != 0;
        }
    }
    words.windows(2).all(|pair| pair[1] == pair[0].wrapping_add(step))
}

/// Copies a chunk of words, or fills one with the first of them. The pointers must be good for that.
#[inline(always)]
pub unsafe fn copy_chunk<const AVX2: bool>(from: *const u32, to: *mut u32, repeats_first: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if AVX2 {
            let words = if repeats_first {
                _mm256_set1_epi32(from.read_unaligned() as i32)
            } else {
                _mm256_loadu_si256(from.cast())
            };
            return _mm256_storeu_si256(to.cast(), words);
        }
        (0..CHUNK).for_each(|nth| {
            to.add(nth).write_unaligned(from.add(if repeats_first { 0 } else { nth }).read_unaligned())
        });
    }
}

/// Asks for memory that will soon be wanted. Any address will do.
#[inline(always)]
pub fn prefetch(_address: *const u8) {
    // SAFETY: every x86-64 has this instruction, and it never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(_address.cast())
    }
}
