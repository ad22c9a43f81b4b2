//! Global memory: allocations with wide gaps between them.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use wavecheck_ir::ProgramInfo;
use wavecheck_ir::layout::AddressMap;

use crate::{BadInput, Error, Loan, LoanMemory, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer(usize);

#[derive(Clone)]
pub(crate) struct Memory {
    map: AddressMap,
    /// The program's segments, then the two blocks of the current launch.
    fixed: Vec<Allocation>,
    buffers: Vec<Allocation>,
}

pub(crate) struct Allocation {
    name: String,
    pub address: u64,
    writable: bool,
    storage: Vec<u8>,
    /// Stands in for `storage`, which is then empty.
    lent: Option<Lent>,
    /// A bit for each byte, if it is writable.
    written: Vec<u64>,
    /// False if all of those are clear, which spares a large input from being cleared and searched at every launch.
    is_marked: bool,
}

/// The memory of a [`Loan`].
struct Lent(*mut [u8]);

// SAFETY: it stands for a slice that `Device::with_loans` has borrowed, and is reached only through `&mut Memory`.
#[allow(unsafe_code)]
unsafe impl Send for Lent {}
// SAFETY: the same.
#[allow(unsafe_code)]
unsafe impl Sync for Lent {}

/// The bytes of a buffer that launches have written.
#[derive(Clone, Copy, Debug)]
pub struct Written<'a> {
    words: &'a [u64],
    is_marked: bool,
}

impl Written<'_> {
    /// Whether any of these bytes was written.
    pub fn any(&self, bytes: Range<usize>) -> bool {
        let is_set = |(word, bits)| self.words.get(word).is_some_and(|set: &u64| set & bits != 0);
        self.is_marked && bits_of(bytes.start as u64..bytes.end as u64).any(is_set)
    }

    /// False if none was.
    pub fn is_marked(&self) -> bool {
        self.is_marked
    }

    /// How many bytes were written.
    pub fn count(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// Byte `n` has bit `n % 64` of word `n / 64`.
    pub fn words(&self) -> &[u64] {
        self.words
    }
}

/// The words of a bitmap that cover a range, each with its bits that do.
#[inline(always)]
pub(crate) fn bits_of(Range { mut start, end }: Range<u64>) -> impl Iterator<Item = (usize, u64)> {
    std::iter::from_fn(move || {
        let (at, stop) = (start, end.min((start | 63) + 1));
        start = stop;
        (at < end).then(|| ((at / 64) as usize, u64::MAX >> (64 - (stop - at)) << (at % 64)))
    })
}

/// The allocations during a launch, in the order of their addresses.
pub(crate) struct View<'a>(Vec<Region<'a>>);

#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub name: &'a str,
    pub is_buffer: bool,
    pub window: Window,
}

/// Guest addresses, and the host memory behind them.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub start: u64,
    pub length: u64,
    pub writable: bool,
    pub host: *mut u8,
    /// The allocation's place in the view.
    pub region: u32,
    written: *mut u64,
}

// SAFETY: a view borrows the memory exclusively, and threads reach its bytes only under the rules of `claims`, by which
// no two of them ever access one byte at once unless both read it.
#[allow(unsafe_code)]
unsafe impl Sync for View<'_> {}

impl Memory {
    pub fn new(info: &ProgramInfo) -> Result<Memory, Error> {
        let total = info.segments.iter().fold(0, |total: u64, segment| total.saturating_add(segment.size));
        if total > limits::IMAGE_BYTES {
            return Err(BadInput::ImageTooLarge { bytes: total, limit: limits::IMAGE_BYTES }.into());
        }
        let mut fixed = Vec::new();
        for segment in info.segments.iter().filter(|segment| segment.size != 0) {
            let image = &info.map.image;
            if !image.contains(&segment.address) || segment.address + segment.size > image.end {
                return Err(BadInput::StraySegment { name: segment.name.clone() }.into());
            }
            let mut contents = vec![0; segment.size as usize];
            let known = segment.bytes.len().min(contents.len());
            contents[..known].copy_from_slice(&segment.bytes[..known]);
            fixed.push(Allocation::new(&segment.name, segment.address, segment.writable, contents));
        }
        fixed.sort_by_key(|allocation| allocation.address);
        fixed.push(Allocation::new("the kernel's arguments", info.map.arguments, false, Vec::new()));
        fixed.push(Allocation::new("the dispatch packet", info.map.launch_record, false, Vec::new()));
        Ok(Memory { map: info.map.clone(), fixed, buffers: Vec::new() })
    }

    pub fn allocate(&mut self, name: &str, contents: Vec<u8>) -> Result<Buffer, Error> {
        let size = contents.len() as u64;
        let last_end = self.buffers.last().map(|last| last.address + last.bytes().len() as u64);
        let address = self.map.place_buffer(self.buffers.len(), last_end, size);
        if size > limits::BUFFER_BYTES || address + size > self.map.buffers.end {
            return Err(BadInput::BufferTooLarge { name: name.into(), bytes: size }.into());
        }
        if self.buffers.len() == limits::BUFFERS {
            return Err(BadInput::TooManyBuffers { name: name.into(), limit: limits::BUFFERS }.into());
        }
        self.buffers.push(Allocation::new(name, address, true, contents));
        Ok(Buffer(self.buffers.len() - 1))
    }

    /// Adds buffers that point to the loans, and gives each one's handle.
    ///
    /// # Safety
    /// [`Memory::end_loans`] must be called before the loans' borrow ends, whatever this gives.
    #[allow(unsafe_code)]
    pub unsafe fn lend(&mut self, loans: &mut [Loan]) -> Result<Vec<Buffer>, Error> {
        /// Compilers are told of alignments up to this, and a guest address must not have less than the host's.
        const ALIGNMENT: u64 = 16;
        let mut handles = vec![Buffer(0); loans.len()];
        // Buffers are kept in the order of their addresses, and the host's are above those that we choose.
        let mut in_order: Vec<_> = loans.iter_mut().enumerate().collect();
        in_order.sort_by_key(|(_, loan)| loan.is_pinned.then_some(loan.memory.bytes().as_ptr()));
        for (index, Loan { name, memory, is_pinned }) in in_order {
            let (bytes, writable) = match memory {
                LoanMemory::Writable(bytes) => (std::ptr::from_mut(*bytes), true),
                LoanMemory::ReadOnly(bytes) => (std::ptr::from_ref(*bytes).cast_mut(), false),
            };
            let (host, size) = (bytes.addr() as u64, bytes.len() as u64);
            let last_end = self.buffers.last().map(|last| last.address + last.length() as u64);
            let placed = self.map.place_buffer(self.buffers.len(), last_end, size);
            let address = if *is_pinned { host } else { placed + if size == 0 { 0 } else { host % ALIGNMENT } };
            if size > limits::BUFFER_BYTES || !*is_pinned && address + size > self.map.buffers.end {
                return Err(BadInput::BufferTooLarge { name: name.clone(), bytes: size }.into());
            } else if *is_pinned && (self.map.pointer_bytes < 8 || address < last_end.unwrap_or(self.map.buffers.start))
            {
                return Err(BadInput::CannotPin { name: name.clone(), address }.into());
            } else if self.buffers.len() == limits::BUFFERS {
                return Err(BadInput::TooManyBuffers { name: name.clone(), limit: limits::BUFFERS }.into());
            }
            let written = vec![0; if writable { bytes.len().div_ceil(64) } else { 0 }];
            handles[index] = Buffer(self.buffers.len());
            let empty = Allocation::new(name, address, writable, Vec::new());
            self.buffers.push(Allocation { lent: Some(Lent(bytes)), written, ..empty });
        }
        Ok(handles)
    }

    pub fn end_loans(&mut self) {
        self.buffers.retain(|buffer| buffer.lent.is_none());
    }

    pub fn buffer(&self, buffer: Buffer) -> &Allocation {
        &self.buffers[buffer.0]
    }

    pub fn buffer_mut(&mut self, buffer: Buffer) -> &mut Allocation {
        &mut self.buffers[buffer.0]
    }

    /// Some bytes of one of the program's own segments.
    pub fn image(&self, address: u64, bytes: usize) -> Option<&[u8]> {
        self.fixed.iter().find_map(|it| it.bytes().get(address.checked_sub(it.address)? as usize..)?.get(..bytes))
    }

    pub fn reset_image(&mut self, info: &ProgramInfo) {
        for segment in info.segments.iter().filter(|segment| segment.writable && segment.size != 0) {
            let Some(allocation) = self.fixed.iter_mut().find(|it| it.address == segment.address) else { continue };
            let contents = segment.bytes.iter().copied().chain(std::iter::repeat(0));
            allocation.bytes_mut().iter_mut().zip(contents).for_each(|(byte, first)| *byte = first);
        }
    }

    pub fn set_launch_blocks(&mut self, blocks: [Vec<u8>; 2]) {
        let first = self.fixed.len() - blocks.len();
        for (allocation, contents) in self.fixed[first..].iter_mut().zip(blocks) {
            *allocation = Allocation::new(&allocation.name, allocation.address, false, contents);
        }
    }

    /// Takes note of which allocations of the last view a thread has written to.
    pub fn mark(&mut self, has_written: &[bool]) {
        self.fixed.iter_mut().chain(&mut self.buffers).zip(has_written).for_each(|(it, has)| it.is_marked |= has);
    }

    /// Gives some allocations, by their places in a view, all their bytes again.
    #[allow(unsafe_code)]
    pub fn restore(&mut self, originals: &[(usize, Box<[u8]>)]) {
        let view = self.view();
        for (region, bytes) in originals {
            let Window { host, length, .. } = view.0[*region].window;
            // SAFETY: the view borrows these bytes exclusively, and only a writable allocation has an original.
            unsafe { std::slice::from_raw_parts_mut(host, length as usize) }.copy_from_slice(bytes);
        }
    }

    pub fn view(&mut self) -> View<'_> {
        let fixed = self.fixed.len();
        let all = self.fixed.iter_mut().chain(&mut self.buffers).enumerate();
        View(all.map(|(index, allocation)| allocation.region(index, index >= fixed)).collect())
    }
}

/// The copy has bytes of its own, even of a loan.
impl Clone for Allocation {
    #[allow(unsafe_code)]
    fn clone(&self) -> Allocation {
        // SAFETY: a loan is borrowed for as long as it is set here, and no launch runs while `self` is shared.
        let storage = self.lent.as_ref().map_or(&self.storage[..], |Lent(bytes)| unsafe { &**bytes }).to_vec();
        Allocation { name: self.name.clone(), storage, lent: None, written: self.written.clone(), ..*self }
    }
}

impl Allocation {
    fn new(name: &str, address: u64, writable: bool, storage: Vec<u8>) -> Allocation {
        Allocation {
            name: name.into(),
            address,
            writable,
            written: vec![0; if writable { storage.len().div_ceil(64) } else { 0 }],
            is_marked: false,
            storage,
            lent: None,
        }
    }

    fn length(&self) -> usize {
        self.lent.as_ref().map_or(self.storage.len(), |Lent(bytes)| bytes.len())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.storage
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.storage
    }

    pub fn written(&self) -> Written<'_> {
        Written { words: &self.written, is_marked: self.is_marked }
    }

    pub fn forget_writes(&mut self) {
        if std::mem::take(&mut self.is_marked) {
            self.written.fill(0);
        }
    }

    fn region(&mut self, region: usize, is_buffer: bool) -> Region<'_> {
        let (start, writable, written) = (self.address, self.writable, self.written.as_mut_ptr());
        let bytes = self.lent.as_ref().map_or(&raw mut self.storage[..], |Lent(bytes)| *bytes);
        let window =
            Window { start, length: bytes.len() as u64, writable, host: bytes.cast(), region: region as u32, written };
        Region { name: &self.name, is_buffer, window }
    }
}

impl<'a> View<'a> {
    pub fn regions(&self) -> &[Region<'a>] {
        &self.0
    }

    /// The allocation that holds `address`, or else the nearest.
    #[inline(never)]
    pub fn nearest(&self, address: u64) -> &Region<'a> {
        let after = self.0.partition_point(|region| region.window.start <= address);
        let candidates = &self.0[after.saturating_sub(1)..self.0.len().min(after + 1)];
        candidates.iter().min_by_key(|region| region.window.distance(address)).expect("a launch has its two blocks")
    }
}

impl Window {
    pub const EMPTY: Window = Window {
        start: 0,
        length: 0,
        writable: false,
        host: std::ptr::null_mut(),
        region: 0,
        written: std::ptr::null_mut(),
    };

    /// The host address of these bytes, if they are all inside.
    #[inline(always)]
    pub fn find(&self, address: u64, bytes: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.length && bytes <= self.length - offset).then(|| self.host.wrapping_add(offset as usize))
    }

    /// Records a write of the bytes at these offsets. `is_shared` says that other threads may be doing so too.
    #[inline(always)]
    pub fn mark_written(&self, offsets: Range<u64>, is_shared: bool) {
        for (word, bits) in bits_of(offsets) {
            let word = self.written_word(word);
            match word.load(Relaxed) {
                // No other thread has any of the bytes of a word that this one fills.
                old if !is_shared || bits == u64::MAX => word.store(old | bits, Relaxed),
                old if old & bits != bits => _ = word.fetch_or(bits, Relaxed),
                _ => {}
            }
        }
    }

    /// The same for some `lines` of 64 bytes, on the only thread. `None` if they may not be written.
    #[inline(always)]
    #[allow(unsafe_code)]
    #[cfg(target_arch = "x86_64")]
    pub fn mark_lines(&self, offset: u64, lines: usize) -> Option<()> {
        if !self.writable || offset >= self.length.saturating_sub(64 * lines as u64 - 1) {
            return None;
        }
        // SAFETY: a writable allocation has a bit for each of these bytes, and only atomics reach them while it is viewed.
        let word = |nth: usize| unsafe { AtomicU64::from_ptr(self.written.add(offset as usize / 64 + nth)) };
        let first = u64::MAX << (offset % 64);
        (usize::from(first != u64::MAX)..lines).for_each(|nth| word(nth).store(u64::MAX, Relaxed));
        if first != u64::MAX {
            word(0).store(word(0).load(Relaxed) | first, Relaxed);
            word(lines).store(word(lines).load(Relaxed) | !first, Relaxed);
        }
        Some(())
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn written_word(&self, word: usize) -> &AtomicU64 {
        assert!(self.writable && (word as u64) < self.length.div_ceil(64));
        // SAFETY: a writable allocation has that many words, and only atomics reach them while it is viewed.
        unsafe { AtomicU64::from_ptr(self.written.add(word)) }
    }

    /// Zero only inside.
    pub fn distance(&self, address: u64) -> u64 {
        match address.checked_sub(self.start) {
            Some(offset) => offset.saturating_add(1).saturating_sub(self.length),
            None => self.start - address,
        }
    }
}
