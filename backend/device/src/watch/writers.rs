//! What the `memory-order` check remembers: for each word of memory, the store that last wrote it.
//!
//! The lanes of one run of an instruction share a record, which is kept while a word or a queue still names it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavecheck_ir::Origin;

use crate::event::{Event, Place, Who};

/// The time of what has not happened.
pub(super) const NEVER: u64 = u64::MAX;

const PAGE_WORDS: usize = 256;
const PAGE_BYTES: u64 = 4 * PAGE_WORDS as u64;
/// A word's entry has a bit for each byte that the store wrote, one for whether that matters, and then the record.
const MATTERS: u32 = 1 << 4;
const RECORD_AT: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct StoreId(u32);

#[derive(Clone, Copy)]
pub(super) struct Store {
    pub who: Who,
    pub origin: Origin,
    pub is_atomic: bool,
    /// Whether it may stay in a cache until that is written back.
    pub is_held: bool,
    /// When it was issued, when it had left its queue, and when it had left that cache.
    pub time: u64,
    pub landed: u64,
    pub flushed: u64,
    holders: u32,
}

impl Store {
    pub fn new(who: Who, event: &Event, time: u64, is_held: bool) -> Store {
        Store {
            who,
            origin: event.origin,
            is_atomic: event.atomic,
            is_held,
            time,
            landed: NEVER,
            flushed: NEVER,
            holders: 1,
        }
    }

    pub fn land(&mut self, time: u64) {
        self.landed = self.landed.min(time);
    }
}

#[derive(Default)]
pub(super) struct Writers {
    records: Records,
    /// Global memory, and then shared.
    pages: [FxHashMap<u64, Box<[u32; PAGE_WORDS]>>; 2],
}

#[derive(Default)]
struct Records {
    all: Vec<Store>,
    free: Vec<u32>,
}

impl Records {
    /// Gives a word's entry to a store, if it is another's, and adds some `bits` to it.
    #[inline(always)]
    fn set(&mut self, entry: &mut u32, store: StoreId, bits: u32) {
        if *entry == 0 || *entry >> RECORD_AT != store.0 {
            self.all[store.0 as usize].holders += 1;
            let old = std::mem::replace(entry, store.0 << RECORD_AT);
            (old != 0).then(|| self.release(old >> RECORD_AT));
        }
        *entry |= bits;
    }

    #[inline(always)]
    fn release(&mut self, index: u32) {
        let holders = &mut self.all[index as usize].holders;
        *holders -= 1;
        if *holders == 0 {
            self.free.push(index);
        }
    }
}

impl Writers {
    pub fn bytes(&self) -> u64 {
        (self.records.all.len() * size_of::<Store>() + self.pages[0].len() * 4 * PAGE_WORDS) as u64
    }

    /// The caller holds the new record, and must release it.
    pub fn add(&mut self, store: Store) -> StoreId {
        let Records { all, free } = &mut self.records;
        let index = free.pop().inspect(|&index| all[index as usize] = store).unwrap_or_else(|| {
            all.push(store);
            all.len() as u32 - 1
        });
        StoreId(index)
    }

    pub fn share(&mut self, store: StoreId) -> StoreId {
        self[store].holders += 1;
        store
    }

    pub fn release(&mut self, store: StoreId) {
        self.records.release(store.0);
    }

    pub fn forget_shared(&mut self) {
        let entries = self.pages[1].drain().flat_map(|(_, page)| *page).filter(|&entry| entry != 0);
        entries.for_each(|entry| self.records.release(entry >> RECORD_AT));
    }

    /// A store to part of a word makes the rest of it nobody's. It `matters` if an older value would differ.
    #[inline(always)]
    pub fn write(&mut self, place: Place, bytes: u32, store: StoreId, matters: bool) {
        let (pages, at) = (&mut self.pages[usize::from(matches!(place, Place::Shared(_)))], place.offset());
        let Some(page) = (bytes == 4 && at % 4 == 0).then(|| pages.get_mut(&(at / PAGE_BYTES))).flatten() else {
            return self.write_many(place, bytes, store, matters);
        };
        self.records.set(&mut page[at as usize / 4 % PAGE_WORDS], store, 15 | if matters { MATTERS } else { 0 });
    }

    fn write_many(&mut self, place: Place, bytes: u32, store: StoreId, matters: bool) {
        let pages = &mut self.pages[usize::from(matches!(place, Place::Shared(_)))];
        for (number, range) in by_page(place, bytes) {
            let page = pages.entry(number).or_insert_with(|| Box::new([0; PAGE_WORDS]));
            let row = &mut page[range.start as usize / 4 % PAGE_WORDS..=(range.end - 1) as usize / 4 % PAGE_WORDS];
            let old = row[0];
            if (range.start | range.end) % 4 == 0
                && old >> RECORD_AT != store.0
                && row.iter().fold(0, |bits, it| bits | it ^ old) == 0
            {
                row.fill(store.0 << RECORD_AT | 15 | if matters { MATTERS } else { 0 });
                self.records.all[store.0 as usize].holders += row.len() as u32;
                if old != 0 {
                    self.records.all[(old >> RECORD_AT) as usize].holders -= row.len() as u32 - 1;
                    self.records.release(old >> RECORD_AT);
                }
                continue;
            }
            for (word, mask) in words(range) {
                self.records.set(
                    &mut page[word as usize % PAGE_WORDS],
                    store,
                    mask | if matters { MATTERS } else { 0 },
                );
            }
        }
    }

    /// The first store that wrote any of some bytes, with the first that it wrote and whether it matters. The bytes then
    /// start after those.
    #[inline(always)]
    pub fn next(&self, is_shared: bool, bytes: &mut Range<u64>) -> Option<(u64, StoreId, bool)> {
        while !bytes.is_empty() {
            let (start, number) = (bytes.start, bytes.start / PAGE_BYTES);
            bytes.start = bytes.end.min((number + 1) * PAGE_BYTES);
            let Some(page) = self.pages[usize::from(is_shared)].get(&number) else { continue };
            if bytes.start - start == 4 && start % 4 == 0 {
                match page[start as usize / 4 % PAGE_WORDS] {
                    0 => continue,
                    entry => {
                        return Some((
                            start + u64::from(entry.trailing_zeros()),
                            StoreId(entry >> RECORD_AT),
                            entry & MATTERS != 0,
                        ));
                    }
                }
            }
            let entries = words(start..bytes.start).map(|(word, mask)| (word, page[word as usize % PAGE_WORDS], mask));
            let Some((word, entry, mask)) = { entries }.find(|(_, entry, mask)| entry & mask != 0) else { continue };
            let rest = &page[word as usize % PAGE_WORDS..=(bytes.start - 1) as usize / 4 % PAGE_WORDS];
            if rest.iter().fold(0, |bits, other| bits | other ^ entry) != 0 {
                bytes.start = 4 * (word + rest.iter().take_while(|&&other| other == entry).count() as u64);
            }
            let first = 4 * word + u64::from((entry & mask).trailing_zeros());
            return Some((first, StoreId(entry >> RECORD_AT), entry & MATTERS != 0));
        }
        None
    }
}

/// The number of each page that an access touches, with the bytes in it.
fn by_page(place: Place, bytes: u32) -> impl Iterator<Item = (u64, Range<u64>)> {
    let (start, end, size) = (place.offset(), place.offset() + u64::from(bytes), PAGE_BYTES);
    (start / size..end.div_ceil(size)).map(move |page| (page, start.max(page * size)..end.min((page + 1) * size)))
}

/// The number of each word that has some of these bytes, with a bit for each of them.
fn words(Range { start, end }: Range<u64>) -> impl Iterator<Item = (u64, u32)> {
    let below = |limit: u64, word: u64| (1u32 << limit.saturating_sub(4 * word).min(4)) - 1;
    let is_whole = (start | end) % 4 == 0;
    (start / 4..end.div_ceil(4))
        .map(move |word| (word, if is_whole { 15 } else { below(end, word) & !below(start, word) }))
}

impl std::ops::Index<StoreId> for Writers {
    type Output = Store;

    fn index(&self, store: StoreId) -> &Store {
        &self.records.all[store.0 as usize]
    }
}

impl std::ops::IndexMut<StoreId> for Writers {
    fn index_mut(&mut self, store: StoreId) -> &mut Store {
        &mut self.records.all[store.0 as usize]
    }
}
