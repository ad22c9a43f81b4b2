//! Moving words between planes and guest memory that has been checked.

use wavecheck_jit::vectors::{CHUNK, copy_chunk, rises};
use wavecheck_jit::{Context, lanes_of};

/// The planes that an access loads or stores, one for each word.
pub(super) struct Data<'a, const STORES: bool, const N: usize, const BYTES: usize> {
    context: &'a Context,
    pub bytes: usize,
    mask: u64,
    pub is_full: bool,
}

/// # Safety
///
/// For each active lane, the words that the caller describes must be guest memory that the access may touch.
impl<'a, const STORES: bool, const N: usize, const BYTES: usize> Data<'a, STORES, N, BYTES> {
    #[inline(always)]
    pub fn new(context: &'a Context, bytes: usize, mask: u64) -> Self {
        let bytes = if BYTES == 0 { bytes } else { BYTES };
        Data { context, bytes, mask, is_full: mask == u64::MAX >> (64 - N) }
    }

    #[inline(always)]
    fn words(&self) -> usize {
        self.bytes.div_ceil(4)
    }

    #[inline(always)]
    pub fn plane(&self, word: usize) -> *mut u32 {
        (if STORES { self.context.operand_words(2 + word % 16) } else { self.context.result_words(word % 16) })[0] as _
    }

    /// Word `w` of lane `l` is at `start + l * lane_stride + w * word_stride`.
    #[inline(always)]
    pub unsafe fn in_rows(&self, start: *mut u8, lane_stride: usize, word_stride: usize) {
        // SAFETY: the caller's promise, and a plane has at least `N` lanes.
        unsafe {
            if !self.is_full {
                return self.scattered(|lane| start.add(lane * lane_stride), word_stride);
            }
            for word in 0..self.words() {
                // Going through a local array tells the compiler that the plane and guest memory do not overlap.
                let (plane, row) = (self.plane(word).cast::<[u32; N]>(), start.add(word * word_stride));
                let mut values = if STORES { *plane } else { [0; N] };
                for (lane, value) in values.iter_mut().enumerate() {
                    Self::move_word(row.add(lane * lane_stride), value);
                }
                if !STORES {
                    *plane = values;
                }
            }
        }
    }

    /// For single words, with that of lane `l` at `host(l)`. Tiles give neighbouring lanes the same word, or words whose
    /// indices are `step` apart. With `AVX2`, the host must have that.
    #[inline(always)]
    pub unsafe fn in_chunks<const AVX2: bool>(&self, indices: &[u32; N], step: u32, host: impl Fn(usize) -> *mut u8) {
        let plane = self.plane(0);
        for (chunk, indices) in indices.as_chunks::<CHUNK>().0.iter().enumerate() {
            let first = CHUNK * chunk;
            let active = (self.mask >> first) as u8;
            // SAFETY: the caller's promise, and a plane has at least `N` lanes.
            unsafe {
                let (values, row) = (plane.add(first), host(first).cast::<u32>());
                if active != u8::MAX {
                    lanes_of(active.into()).for_each(|nth| Self::move_word(host(first + nth), plane.add(first + nth)));
                } else if rises::<AVX2>(indices, step) && indices[0] < indices[CHUNK - 1] {
                    let (from, to) = if STORES { (values, row) } else { (row, values) };
                    copy_chunk::<AVX2>(from, to, false);
                } else if !STORES && rises::<AVX2>(indices, 0) {
                    copy_chunk::<AVX2>(row, values, true);
                } else {
                    for nth in 0..CHUNK {
                        Self::move_word(host(first + nth), plane.add(first + nth));
                    }
                }
            }
        }
    }

    /// The words of lane `l` are in a row at `start + distance(l)`, which is below `span`. With `AVX2`, the host must have
    /// that.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub unsafe fn by_lanes<const AVX2: bool>(&self, start: *mut u8, span: u64, distance: impl Fn(usize) -> usize) {
        // SAFETY: the caller's promise.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            if AVX2 && BYTES >= 8 && self.is_full && span <= u32::MAX.into() {
                let offsets = std::array::from_fn(|lane| distance(lane) as u32);
                return super::avx2::scatter::<STORES, N, BYTES>(self.context, start, &offsets);
            }
            self.scattered(|lane| start.add(distance(lane)), 4)
        }
    }

    /// Word `w` of lane `l` is at `host(l) + w * word_stride`.
    #[inline(always)]
    pub unsafe fn scattered(&self, host: impl Fn(usize) -> *mut u8, word_stride: usize) {
        for lane in lanes_of(self.mask) {
            let host = host(lane);
            for word in 0..self.words() {
                // SAFETY: the caller's promise, and a plane has at least `N` lanes.
                unsafe { Self::move_word(host.add(word * word_stride), self.plane(word).add(lane)) }
            }
        }
    }

    /// Stores the words of lane `l` in a row at `host(l)`, and gives the lanes that changed what was there.
    #[inline(always)]
    pub unsafe fn exchanged(&self, host: impl Fn(usize) -> *mut u8) -> u64 {
        let (mut changes, kept) = (0, if matches!(BYTES, 1 | 2) { !(u32::MAX << (8 * (BYTES % 4))) } else { u32::MAX });
        for lane in lanes_of(self.mask) {
            for word in 0..self.words() {
                // SAFETY: the caller's promise, and a plane has at least `N` lanes.
                unsafe {
                    let (host, value, mut old) = (host(lane).add(4 * word), self.plane(word).add(lane), 0);
                    Data::<false, N, BYTES>::move_word(host, &mut old);
                    changes |= u64::from(old != *value & kept) << lane;
                    Self::move_word(host, value);
                }
            }
        }
        changes
    }

    #[inline(always)]
    unsafe fn move_word(host: *mut u8, value: *mut u32) {
        // SAFETY: the caller's promise.
        unsafe {
            match (STORES, BYTES) {
                (true, 1) => host.write(*value as u8),
                (true, 2) => host.cast::<u16>().write_unaligned(*value as u16),
                (true, _) => host.cast::<u32>().write_unaligned(*value),
                (false, 1) => *value = host.read().into(),
                (false, 2) => *value = host.cast::<u16>().read_unaligned().into(),
                (false, _) => *value = host.cast::<u32>().read_unaligned(),
            }
        }
    }
}
