//! Where things are in guest memory.
//!
//! * **Global** memory is a set of allocations with wide gaps: a program's segments, the plan's buffers, the kernel's
//!   arguments, and the launch record.
//! * **Shared** memory belongs to a work-group, and **private** memory to a lane. Both are addressed from zero.
//! * A **generic** address is a global one, unless it lies in the shared or the private aperture.
//! * A wave also sees its lanes' private memory as one global allocation at [`AddressMap::scratch`], interleaved by
//!   dwords: private byte `b` of lane `l` is at `scratch + (b / 4 * wave_size + l) * 4 + b % 4`.

/// The fixed addresses for one pointer width.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressMap {
    pub pointer_bytes: u32,
    /// Where a frontend places its segments and its functions.
    pub image: std::ops::Range<u64>,
    /// The kernel's arguments.
    pub arguments: u64,
    /// What [`Program::prepare_launch`](crate::Program::prepare_launch) returned.
    pub launch_record: u64,
    pub scratch: u64,
    pub shared_aperture: u64,
    pub private_aperture: u64,
    /// Stands for what a GPU's runtime provides, such as a heap or a queue. An access there is unsupported.
    pub services: u64,
    /// The size of each aperture, and of the rooms for scratch and services. All four are aligned to it.
    pub aperture_bytes: u64,
    /// Where the device places buffers.
    pub buffers: std::ops::Range<u64>,
}

impl AddressMap {
    /// For 64-bit pointers. Everything lies between 2^32 and 2^47, so that a truncated pointer points at nothing.
    pub const WIDE: AddressMap = AddressMap {
        pointer_bytes: 8,
        image: 0x0101_0000_0000..0x0200_0000_0000,
        arguments: 0x0302_0001_0000,
        launch_record: 0x0403_0001_0000,
        scratch: 0x0504_0000_0000,
        shared_aperture: 0x0605_0000_0000,
        private_aperture: 0x0706_0000_0000,
        services: 0x0807_0000_0000,
        aperture_bytes: 1 << 32,
        buffers: 0x1008_0000_0000..0x7f00_0000_0000,
    };

    /// For 32-bit pointers.
    pub const NARROW: AddressMap = AddressMap {
        pointer_bytes: 4,
        image: 0x0100_0000..0x1000_0000,
        arguments: 0x1100_0000,
        launch_record: 0x1200_0000,
        scratch: 0x1400_0000,
        shared_aperture: 0x1800_0000,
        private_aperture: 0x1c00_0000,
        services: 0xfc00_0000,
        aperture_bytes: 1 << 26,
        buffers: 0x2100_0000..0xfb00_0000,
    };

    /// The address of a buffer of `size` bytes that follows `earlier` others, the last of which ends at `last_end`.
    pub fn place_buffer(&self, earlier: usize, last_end: Option<u64>, size: u64) -> u64 {
        const ALIGNMENT: u64 = 256;
        if self.pointer_bytes == 4 {
            return last_end.map_or(self.buffers.start, |end| (end + (1 << 18)).next_multiple_of(ALIGNMENT));
        }
        // With an odd stride, an error of a power of two in an address never lands in another buffer.
        let boundary = self.buffers.start + ((7 * earlier as u64 + 1) << 32);
        // A large buffer crosses a 4 GiB boundary, so a lost carry shows. All have bit 31 set, so a sign extension does.
        if size >= 4 * ALIGNMENT { boundary - size / 2 / ALIGNMENT * ALIGNMENT } else { boundary - (1 << 28) }
    }
}
