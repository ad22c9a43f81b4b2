//! How threads share global memory, so that the result is that of running work-groups in order.
//!
//! Each thread runs its groups in rising order, and *claims* a granule of memory before it accesses it. Many threads may
//! claim one to read it, and only one to write it. While all claims are granted, no thread has seen or overwritten
//! another's work, so the order among them cannot matter. A claim that is refused is a [`Conflict`]: the access is never
//! made, and each thread puts back what its granules held.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::{View, Window, bits_of};

/// A tag names its thread, with the lowest bit for having written.
pub(crate) const MAX_THREADS: usize = 127;
const FREE: u8 = 0;
const READ_BY_MANY: u8 = 1;

/// A granule has at most the bytes that one word of an allocation's bitmap of writes covers.
const MAX_SHIFT: u32 = 6;
/// Granules are made larger where an allocation would have more than this many.
const MAX_TAGS: u64 = 1 << 24;

/// What to watch, and how closely. Each conflict leads to a more careful choice, while there is one.
#[derive(Clone)]
pub(crate) struct Policy {
    /// For each allocation, whether it is expected to be written. Any other can be read without claims.
    pub written: Vec<bool>,
    /// Whether granules are as small as they can be. Otherwise their size follows from a group's share.
    pub is_fine: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Conflict {
    /// A write to an allocation that others were reading without claims.
    Unexpected,
    /// Another thread has the granule. It may want other bytes of it.
    Taken,
}

/// Who has claimed what, for each allocation that is expected to be written.
pub(crate) struct Claims(Vec<Option<Tags>>);

struct Tags {
    shift: u32,
    tags: Vec<AtomicU8>,
}

/// One thread's side of the claims.
pub(crate) struct Claimant<'a> {
    claims: &'a Claims,
    /// Its tag on a granule that it has only read.
    reader: u8,
    undo: Undo,
}

/// What the granules that one thread has written held before.
#[derive(Default)]
pub(crate) struct Undo {
    granules: Vec<Saved>,
    bytes: Vec<u8>,
}

struct Saved {
    region: u32,
    offset: u32,
    length: u8,
    /// The word of the bitmap of writes that covers it.
    written: u64,
}

impl Policy {
    /// The policy to try after `conflict`.
    pub fn after(self, conflict: Conflict) -> Option<Policy> {
        match conflict {
            Conflict::Unexpected => Some(Policy { written: vec![true; self.written.len()], ..self }),
            Conflict::Taken => (!self.is_fine).then_some(Policy { is_fine: true, ..self }),
        }
    }
}

impl Claims {
    pub fn new(memory: &View, policy: &Policy, groups: u64) -> Claims {
        let tags = |(window, &is_written): (Window, &bool)| {
            let wanted = if policy.is_fine { 1 } else { (window.length / groups / 4).max(1) };
            let shift = wanted.max(window.length.div_ceil(MAX_TAGS).next_power_of_two()).ilog2().min(MAX_SHIFT);
            let tags = || (0..window.length.div_ceil(1 << shift)).map(|_| AtomicU8::new(FREE)).collect();
            (is_written && window.writable).then(|| Tags { shift, tags: tags() })
        };
        Claims(memory.regions().iter().map(|region| region.window).zip(&policy.written).map(tags).collect())
    }

    pub fn size(&self) -> usize {
        self.0.iter().flatten().map(|tags| tags.tags.len()).sum()
    }
}

impl<'a> Claimant<'a> {
    pub fn new(claims: &'a Claims, thread: usize) -> Claimant<'a> {
        assert!(thread < MAX_THREADS);
        Claimant { claims, reader: 2 * (thread as u8 + 1), undo: Undo::default() }
    }

    /// Whether reading an allocation takes claims.
    #[inline(always)]
    pub fn watches(&self, window: &Window) -> bool {
        self.claims.0[window.region as usize].is_some()
    }

    /// Claims the bytes at these offsets of an allocation, of which there is at least one.
    #[inline]
    pub fn claim(&mut self, window: &Window, offsets: Range<u64>, writes: bool) -> Result<(), Conflict> {
        let Some(Tags { shift, tags }) = &self.claims.0[window.region as usize] else {
            return if writes { Err(Conflict::Unexpected) } else { Ok(()) };
        };
        let (reader, writer) = (self.reader, self.reader | 1);
        for granule in offsets.start >> shift..=(offsets.end - 1) >> shift {
            let tag = &tags[granule as usize];
            let mut old = tag.load(Relaxed);
            while old != writer && (writes || old != reader && old != READ_BY_MANY) {
                let new = match writes {
                    true if old == FREE || old == reader => writer,
                    false if old == FREE => reader,
                    false if old & 1 == 0 => READ_BY_MANY,
                    _ => return Err(Conflict::Taken),
                };
                // No granule is given up while threads run, so a claim has nothing to be ordered after.
                old = tag.compare_exchange(old, new, Relaxed, Relaxed).map_or_else(|other| other, |_| new);
                if old == writer {
                    self.undo.save(window, granule << shift, 1 << shift);
                }
            }
        }
        Ok(())
    }

    pub fn saved_bytes(&self) -> usize {
        self.undo.bytes.len() + self.undo.granules.len() * size_of::<Saved>()
    }

    pub fn finish(self) -> Undo {
        self.undo
    }
}

#[allow(unsafe_code)]
impl Undo {
    #[inline]
    fn save(&mut self, window: &Window, offset: u64, size: u64) {
        let (length, written) = (size.min(window.length - offset), window.written_word(offset as usize / 64));
        // SAFETY: these bytes are in the window, and this thread has just become the only one that may access them.
        self.bytes.extend_from_slice(unsafe {
            std::slice::from_raw_parts(window.host.add(offset as usize), length as usize)
        });
        self.granules.push(Saved {
            region: window.region,
            offset: offset as u32,
            length: length as u8,
            written: written.load(Relaxed),
        });
    }

    /// # Safety
    ///
    /// `memory` is what the granules were saved from, and no other thread is accessing it.
    pub unsafe fn restore(self, memory: &View) {
        let mut bytes = &self.bytes[..];
        for Saved { region, offset, length, written } in self.granules {
            let (window, old) =
                (memory.regions()[region as usize].window, bytes.split_off(..length.into()).unwrap_or_default());
            // SAFETY: the caller's promise.
            unsafe { std::ptr::copy_nonoverlapping(old.as_ptr(), window.host.add(offset as usize), old.len()) };
            for (word, bits) in bits_of(offset.into()..u64::from(offset) + u64::from(length)) {
                window.written_word(word).fetch_and(written | !bits, Relaxed);
            }
        }
    }
}
