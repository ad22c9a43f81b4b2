//! Global memory: allocations with wide gaps between them.

use wavecheck_ir::ProgramInfo;
use wavecheck_ir::layout::AddressMap;

use crate::{BadInput, Error, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer(usize);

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
    /// Unused bytes at the start of `storage`, which make a host address as aligned as its guest one, up to 8.
    skew: usize,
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
}

// SAFETY: a view borrows the memory exclusively. Work-groups on several threads then share it as they would on a GPU:
// a guest that races gets unpredictable bytes, and the host never takes a length or a host address from those bytes.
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

    pub fn buffer(&self, buffer: Buffer) -> &Allocation {
        &self.buffers[buffer.0]
    }

    pub fn buffer_mut(&mut self, buffer: Buffer) -> &mut Allocation {
        &mut self.buffers[buffer.0]
    }

    pub fn set_launch_blocks(&mut self, blocks: [Vec<u8>; 2]) {
        let first = self.fixed.len() - blocks.len();
        for (allocation, contents) in self.fixed[first..].iter_mut().zip(blocks) {
            *allocation = Allocation::new(&allocation.name, allocation.address, false, contents);
        }
    }

    pub fn view(&mut self) -> View<'_> {
        let fixed = self.fixed.iter_mut().map(|allocation| allocation.region(false));
        View(fixed.chain(self.buffers.iter_mut().map(|allocation| allocation.region(true))).collect())
    }
}

impl Allocation {
    fn new(name: &str, address: u64, writable: bool, mut storage: Vec<u8>) -> Allocation {
        let skew_of = |storage: &Vec<u8>| (address as usize).wrapping_sub(storage.as_ptr() as usize) % 8;
        let mut skew = 0;
        if skew_of(&storage) != 0 {
            storage.reserve_exact(8);
            skew = skew_of(&storage);
            storage.splice(..0, std::iter::repeat_n(0, skew));
        }
        Allocation { name: name.into(), address, writable, storage, skew }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.storage[self.skew..]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.skew..]
    }

    fn region(&mut self, is_buffer: bool) -> Region<'_> {
        let (start, writable) = (self.address, self.writable);
        let bytes = self.bytes_mut();
        let window = Window { start, length: bytes.len() as u64, writable, host: bytes.as_mut_ptr() };
        Region { name: &self.name, is_buffer, window }
    }
}

impl<'a> View<'a> {
    /// The allocation that holds `address`, or else the nearest.
    #[inline(never)]
    pub fn nearest(&self, address: u64) -> &Region<'a> {
        let after = self.0.partition_point(|region| region.window.start <= address);
        let candidates = &self.0[after.saturating_sub(1)..self.0.len().min(after + 1)];
        candidates.iter().min_by_key(|region| region.window.distance(address)).expect("a launch has its two blocks")
    }
}

impl Window {
    pub const EMPTY: Window = Window { start: 0, length: 0, writable: false, host: std::ptr::null_mut() };

    /// The host address of these bytes, if they are all inside.
    #[inline(always)]
    pub fn find(&self, address: u64, bytes: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset < self.length && bytes <= self.length - offset).then(|| self.host.wrapping_add(offset as usize))
    }

    /// Zero only inside.
    pub fn distance(&self, address: u64) -> u64 {
        match address.checked_sub(self.start) {
            Some(offset) => offset.saturating_add(1).saturating_sub(self.length),
            None => self.start - address,
        }
    }
}
