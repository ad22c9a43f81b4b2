//! What the `races` check remembers: for each piece of memory, the accesses that last touched it.
//!
//! A wave's lanes share one record of an instruction's run, so a piece takes four bytes for each access that it holds.
//! Memory that is only read, or only written, has room for only those.

use rustc_hash::FxHashMap;
use wavecheck_ir::Origin;

const PAGE_BYTES: u64 = 1024;
/// Records are not sifted until there are this many.
const LEAST_RECORDS: usize = 1 << 18;
/// A mark has six bits for the lane, and the rest for its record.
const MOST_RECORDS: usize = 1 << 26;

/// One lane's access.
#[derive(Clone, Copy, Default)]
pub(super) struct Stamp {
    /// Zero for no access.
    pub time: u64,
    pub origin: Origin,
    pub group: u32,
    pub wave: u16,
    pub lane: u8,
    pub atomic: bool,
}

/// A [`Stamp`] in brief. Zero is no access.
pub(super) type Mark = u32;

/// The last write, the latest read, and a read by another agent that is not ordered before that one.
pub(super) type Cell = [Mark; 3];

pub(super) struct Shadow {
    records: Vec<Stamp>,
    sift_at: usize,
    /// Global memory, and then shared.
    pages: [FxHashMap<u64, Page>; 2],
    marks: usize,
}

/// A cell for each word, until an access of part of one splits them all.
struct Page {
    shift: u32,
    /// One for each part of a cell, and empty until one of them is set.
    planes: [Vec<Mark>; 3],
}

impl Shadow {
    pub fn new() -> Shadow {
        Shadow { records: vec![Stamp::default()], sift_at: LEAST_RECORDS, pages: Default::default(), marks: 0 }
    }

    /// Whether it has grown past `bytes`, or past what a mark can name.
    pub fn exceeds(&self, bytes: u64) -> bool {
        let size = self.marks * size_of::<Mark>() + self.records.len() * size_of::<Stamp>();
        size as u64 > bytes || self.sift_at > MOST_RECORDS
    }

    pub fn forget_shared(&mut self) {
        self.marks -= self.pages[1].drain().flat_map(|(_, page)| page.planes).map(|plane| plane.len()).sum::<usize>();
    }

    pub fn mark(&mut self, stamp: &Stamp) -> Mark {
        if self.records.last().is_none_or(|last| last.time != stamp.time) {
            if self.records.len() >= self.sift_at {
                self.sift();
            }
            self.records.push(*stamp);
        }
        (self.records.len() as Mark - 1) << 6 | Mark::from(stamp.lane)
    }

    /// Shows `visit` the cells of some bytes, each with the addresses that it covers and a way to read marks.
    pub fn update(
        &mut self,
        is_shared: bool,
        std::ops::Range { mut start, end }: std::ops::Range<u64>,
        mut visit: impl FnMut(&mut Cell, std::ops::Range<u64>, &dyn Fn(Mark) -> Stamp),
    ) {
        let stamp = |mark: Mark| Stamp { lane: mark as u8 & 63, ..self.records[mark as usize >> 6] };
        while start < end {
            let stop = end.min((start / PAGE_BYTES + 1) * PAGE_BYTES);
            let fresh = || Page { shift: 2, planes: Default::default() };
            let page = self.pages[usize::from(is_shared)].entry(start / PAGE_BYTES).or_insert_with(fresh);
            let shift = (start | stop).trailing_zeros();
            if shift < page.shift {
                let copies = 1 << (std::mem::replace(&mut page.shift, shift) - shift);
                for plane in &mut page.planes {
                    self.marks += plane.len() * (copies - 1);
                    *plane = plane.iter().flat_map(|&mark| std::iter::repeat_n(mark, copies)).collect();
                }
            }
            for at in (start..stop).step_by(1 << page.shift) {
                let index = (at % PAGE_BYTES) as usize >> page.shift;
                let mut cell = page.planes.each_ref().map(|plane| plane.get(index).copied().unwrap_or(0));
                visit(&mut cell, at..at + (1 << page.shift), &stamp);
                for (plane, mark) in page.planes.iter_mut().zip(cell).filter(|&(_, mark)| mark != 0) {
                    if plane.is_empty() {
                        *plane = vec![0; PAGE_BYTES as usize >> page.shift];
                        self.marks += plane.len();
                    }
                    plane[index] = mark;
                }
            }
            start = stop;
        }
    }

    /// Drops the records that no cell names any more.
    fn sift(&mut self) {
        let (mut numbers, mut kept) = (vec![0; self.records.len()], vec![Stamp::default()]);
        let planes = self.pages.iter_mut().flat_map(|pages| pages.values_mut()).flat_map(|page| &mut page.planes);
        for mark in planes.flatten().filter(|mark| **mark != 0) {
            let old = *mark as usize >> 6;
            if numbers[old] == 0 {
                numbers[old] = kept.len() as Mark;
                kept.push(self.records[old]);
            }
            *mark = numbers[old] << 6 | *mark & 63;
        }
        self.sift_at = (2 * kept.len()).max((self.marks / 16).clamp(LEAST_RECORDS, MOST_RECORDS));
        self.records = kept;
    }
}
