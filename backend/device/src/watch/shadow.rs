//! What the `races` check remembers: for each piece of memory, the accesses that last touched it.
//!
//! A wave's lanes share one record of an instruction's run, so a piece takes four bytes for each access that it holds.
//! Memory that is only read, or only written, has room for only those.

use std::ops::Range;

use rustc_hash::FxHashMap;
use wavecheck_ir::Origin;
use wavecheck_jit::lanes_of;
use wavecheck_jit::vectors::prefetch;

use crate::event::{Action, Place, Sweep, runs};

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
    /// The records from this one on may be ordered before the access in hand. Those before it are of other groups, in a
    /// launch with no atomic access so far. All are in order of time.
    recent: usize,
    has_atomics: bool,
}

/// A cell for each word, until an access of part of one splits them all.
struct Page {
    shift: u32,
    /// One for each part of a cell, and empty until one of them is set.
    planes: [Vec<Mark>; 3],
}

/// What decides whether accesses race.
pub(super) trait Judge {
    /// How the run of an instruction that left `mark`, in one part of a cell, stands to the plain access in hand.
    fn relation(&mut self, part: usize, mark: Mark, records: Records) -> Relation;

    /// Judges one cell, which covers some `bytes`, and records the access in it.
    fn visit(&mut self, cell: &mut Cell, mark: Mark, bytes: Range<u64>, records: Records);
}

/// What is known of one run of an instruction, seen from a later one, before their lanes are.
#[derive(Clone, Copy)]
pub(super) enum Relation {
    Before,
    /// Only a lane's own access is before.
    InWave,
    Unordered,
    /// Atomics have a part in it, so each cell needs a visit.
    Intricate,
}

/// Those that give a number give that of the marks that they add.
impl Page {
    /// Marks a row of cells at once, if it is plain that none has a race. `mark` gives each index its new mark.
    #[inline(always)]
    fn settle(
        &mut self,
        cells: Range<usize>,
        is_load: bool,
        mark: impl Fn(usize) -> Mark,
        judge: &mut impl Judge,
        records: Records,
        marks: &mut usize,
    ) -> bool {
        let Some(is_ordered) = self.is_before(1, cells.clone(), &mark, judge, records) else { return false };
        if self.is_before(0, cells.clone(), &mark, judge, records) != Some(true)
            || !(is_load || is_ordered && self.is_before(2, cells.clone(), &mark, judge, records) == Some(true))
        {
            return false;
        }
        if !is_ordered {
            *marks += self.start_plane(2);
            let [_, latest, other] = &mut self.planes;
            std::iter::zip(&mut other[cells.clone()], &latest[cells.clone()]).for_each(|(to, from)| *to = *from);
        }
        *marks += self.start_plane(is_load.into());
        std::iter::zip(&mut self.planes[usize::from(is_load)][cells.clone()], cells)
            .for_each(|(to, at)| *to = mark(at));
        true
    }

    /// Whether one part of each of some cells is ordered before the access, if one run left them all and that is plain.
    #[inline(always)]
    fn is_before(
        &self,
        part: usize,
        cells: Range<usize>,
        mark: impl Fn(usize) -> Mark,
        judge: &mut impl Judge,
        records: Records,
    ) -> Option<bool> {
        let Some(held @ &[first, ..]) = self.planes[part].get(cells.clone()) else { return Some(true) };
        if held.iter().fold(0, |bits, mark| bits | mark ^ first) >> 6 != 0 {
            return None;
        }
        // That spares a scattered access a second miss of the host's caches.
        if (1..records.recent).contains(&(first as usize >> 6)) {
            return Some(false);
        }
        match judge.relation(part, first, records) {
            Relation::Before => Some(true),
            Relation::Unordered => Some(false),
            Relation::InWave => {
                let own = std::iter::zip(held, cells).filter(|&(held, at)| (held ^ mark(at)) & 63 == 0).count();
                (own == 0 || own == held.len()).then_some(own != 0)
            }
            Relation::Intricate => None,
        }
    }

    #[inline(always)]
    fn visit(&mut self, index: usize, visit: impl FnOnce(&mut Cell)) -> usize {
        let held = |part: usize| self.planes[part].get(index).copied().unwrap_or(0);
        let (mut cell, mut added) = ([held(0), held(1), held(2)], 0);
        visit(&mut cell);
        for part in (0..3).filter(|&part| cell[part] != 0) {
            added += self.start_plane(part);
            self.planes[part][index] = cell[part];
        }
        added
    }

    #[cold]
    fn split(&mut self, shift: u32) -> usize {
        let copies = 1 << (std::mem::replace(&mut self.shift, shift) - shift);
        let added = self.planes.iter().map(|plane| plane.len() * (copies - 1)).sum();
        for plane in &mut self.planes {
            *plane = plane.iter().flat_map(|&mark| std::iter::repeat_n(mark, copies)).collect();
        }
        added
    }

    #[inline(always)]
    fn start_plane(&mut self, part: usize) -> usize {
        if !self.planes[part].is_empty() {
            return 0;
        }
        self.planes[part] = vec![0; PAGE_BYTES as usize >> self.shift];
        self.planes[part].len()
    }
}

/// A way to read marks.
#[derive(Clone, Copy)]
pub(super) struct Records<'a> {
    all: &'a [Stamp],
    recent: usize,
}

impl<'a> Records<'a> {
    /// The run of an instruction that a mark is from, with any lane.
    #[inline(always)]
    pub fn run(self, mark: Mark) -> &'a Stamp {
        &self.all[mark as usize >> 6]
    }

    #[inline(always)]
    pub fn stamp(self, mark: Mark) -> Stamp {
        Stamp { lane: mark as u8 & 63, ..*self.run(mark) }
    }
}

impl Shadow {
    pub fn new() -> Shadow {
        Shadow {
            records: vec![Stamp::default()],
            sift_at: LEAST_RECORDS,
            pages: Default::default(),
            marks: 0,
            recent: 1,
            has_atomics: false,
        }
    }

    /// Whether it has grown past `bytes`, or past what a mark can name.
    pub fn exceeds(&self, bytes: u64) -> bool {
        let size = self.marks * size_of::<Mark>() + self.records.len() * size_of::<Stamp>();
        size as u64 > bytes || self.sift_at > MOST_RECORDS
    }

    pub fn start_group(&mut self) {
        self.recent = if self.has_atomics { 1 } else { self.records.len() };
        self.marks -= self.pages[1].drain().flat_map(|(_, page)| page.planes).map(|plane| plane.len()).sum::<usize>();
    }

    /// The mark of lane 0.
    pub fn mark(&mut self, stamp: &Stamp) -> Mark {
        if self.records.last().is_none_or(|last| last.time != stamp.time) {
            if self.records.len() >= self.sift_at {
                self.sift();
            }
            self.records.push(*stamp);
            (self.has_atomics, self.recent) = if stamp.atomic { (true, 1) } else { (self.has_atomics, self.recent) };
        }
        (self.records.len() as Mark - 1) << 6
    }

    /// Shows `judge` what each of the `lanes` meets, in their order, and marks their accesses.
    #[inline(always)]
    pub fn update(&mut self, sweep: &Sweep, lanes: u64, first_mark: Mark, judge: &mut impl Judge) {
        let pages = &mut self.pages[usize::from(matches!(sweep.model.place, Place::Shared(_)))];
        let (bytes, records) = (u64::from(sweep.model.bytes), Records { all: &self.records, recent: self.recent });
        let (is_load, may_join) = (sweep.model.action == Action::Load, bytes.is_power_of_two());
        let follows = if may_join { sweep.follows } else { 0 };
        if (lanes & !follows).count_ones() > 8 && matches!(sweep.model.place, Place::Global(_)) {
            for at in lanes_of(lanes & !follows).map(|lane| sweep.offset(lane)) {
                let Some(page) = pages.get(&(at / PAGE_BYTES)) else { continue };
                for plane in page.planes.iter().filter(|plane| !plane.is_empty()) {
                    prefetch(plane.as_ptr().wrapping_add((at % PAGE_BYTES) as usize >> page.shift).cast());
                }
            }
        }
        for run in runs(lanes, follows) {
            let start = sweep.offset(run.start);
            let (mut at, end) = (start, start + bytes * run.len() as u64);
            let (lane_shift, unit) = (if may_join { bytes.ilog2() } else { 63 }, (start | bytes).trailing_zeros());
            while at < end {
                let page =
                    pages.entry(at / PAGE_BYTES).or_insert_with(|| Page { shift: 2, planes: Default::default() });
                if unit < page.shift {
                    self.marks += page.split(unit);
                }
                let (stop, shift) = (end.min((at / PAGE_BYTES + 1) * PAGE_BYTES), page.shift);
                let (first, count) = ((at % PAGE_BYTES) as usize >> shift, (stop - at) as usize >> shift);
                let (skipped, cell_shift) = ((at - start) as u32 >> shift, (lane_shift - shift).min(31));
                let mark =
                    |index: usize| first_mark + run.start as Mark + (((index - first) as u32 + skipped) >> cell_shift);
                if sweep.model.atomic
                    || !page.settle(first..first + count, is_load, mark, judge, records, &mut self.marks)
                {
                    for index in first..first + count {
                        if count == 1
                            || sweep.model.atomic
                            || !page.settle(index..index + 1, is_load, mark, judge, records, &mut self.marks)
                        {
                            let from = at + (((index - first) as u64) << shift);
                            self.marks += page.visit(index, |cell| {
                                judge.visit(cell, mark(index), from..from + (1 << shift), records)
                            });
                        }
                    }
                }
                at = stop;
            }
        }
    }

    /// Drops the records that no cell names any more.
    fn sift(&mut self) {
        let mut numbers: Vec<Mark> = vec![0; self.records.len()];
        let mut each_mark = |visit: &mut dyn FnMut(&mut [Mark])| {
            let pages = self.pages.iter_mut().flat_map(|pages| pages.values_mut());
            pages.flat_map(|page| &mut page.planes).for_each(|plane| visit(plane));
        };
        each_mark(&mut |marks| marks.iter().for_each(|&mark| numbers[mark as usize >> 6] = 1));
        numbers[0] = 0;
        self.recent = 1 + numbers[..self.recent].iter().sum::<Mark>() as usize;
        let mut kept = vec![Stamp::default()];
        for (number, record) in numbers.iter_mut().zip(&self.records).filter(|(number, _)| **number != 0) {
            *number = kept.len() as Mark;
            kept.push(*record);
        }
        each_mark(&mut |marks| {
            marks.iter_mut().for_each(|mark| *mark = numbers[*mark as usize >> 6] << 6 | *mark & 63)
        });
        self.sift_at = (2 * kept.len()).max((self.marks / 16).clamp(LEAST_RECORDS, MOST_RECORDS));
        self.records = kept;
    }
}
