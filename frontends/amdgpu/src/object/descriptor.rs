//! The 64 bytes that tell the hardware how to start a kernel.

use wavecheck_amdgpu_isa::Generation;

use super::Image;
use super::metadata::MAX_ARGUMENT_BYTES;

#[derive(Clone, Copy)]
pub struct Descriptor {
    pub address: u64,
    /// The address of the first instruction.
    pub entry: u64,
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub argument_bytes: u32,
    pub wave64: bool,
    pub dynamic_stack: bool,
    /// The rounding and denormal fields, as the MODE register has them.
    pub float_mode: u32,
    pub dx10_clamp: bool,
    pub ieee: bool,
    pub f16_saturates: bool,
    /// Whether any floating-point, memory or address-watch exception traps.
    pub traps_exceptions: bool,
    /// A bit for each user SGPR value that is wanted, in the order in which they are set up.
    pub user_values: u32,
    pub user_sgprs: u8,
    /// How many dwords of the arguments are preloaded into SGPRs, and from which.
    pub preload_count: u32,
    pub preload_start: u32,
    pub group_ids: [bool; 3],
    pub group_info: bool,
    pub wave_offset: bool,
    /// How many of the work-item ids are set up.
    pub local_ids: u8,
}

impl Descriptor {
    pub(super) fn read(image: &Image, address: u64) -> Result<Self, String> {
        let bytes = image.bytes_at(address).and_then(<[u8]>::first_chunk::<64>);
        let bytes = bytes.ok_or("its descriptor does not lie within a section")?;
        let word = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at / 4]);
        let bits = |at: usize, low: u32, width: u32| word(at) >> low & ((1 << width) - 1);
        let bit = |at: usize, low: u32| bits(at, low, 1) != 0;
        let [rsrc1, rsrc2, properties] = [48, 52, 56];
        let generation = image.header.processor.set.generation();
        let descriptor = Self {
            address,
            entry: address.wrapping_add(u64::from_le_bytes(bytes.as_chunks().0[2])),
            shared_bytes: word(0),
            private_bytes: word(4),
            argument_bytes: word(8),
            wave64: generation == Generation::Gfx9 || !bit(properties, 10),
            dynamic_stack: bit(properties, 11),
            float_mode: bits(rsrc1, 12, 8),
            // gfx12 gave these two bits other meanings, and behaves as if the first were set and the second clear.
            dx10_clamp: bit(rsrc1, 21) || generation == Generation::Gfx12,
            ieee: bit(rsrc1, 23) && generation != Generation::Gfx12,
            f16_saturates: bit(rsrc1, 26),
            traps_exceptions: bits(rsrc2, 24, 7) != 0 || bits(rsrc2, 13, 2) != 0,
            user_values: bits(properties, 0, 7),
            user_sgprs: bits(rsrc2, 1, 5) as u8,
            preload_count: bits(properties, 16, 7),
            preload_start: bits(properties, 23, 9),
            group_ids: [7, 8, 9].map(|low| bit(rsrc2, low)),
            group_info: bit(rsrc2, 10),
            wave_offset: bit(rsrc2, 0),
            local_ids: (bits(rsrc2, 11, 2) as u8 + 1).min(3),
        };
        if image.code_at(descriptor.entry).is_none() || !descriptor.entry.is_multiple_of(4) {
            return Err(format!(
                "its descriptor gives {:#x} as the entry, which is not code",
                image.shown_address(descriptor.entry)
            ));
        }
        if descriptor.argument_bytes > MAX_ARGUMENT_BYTES {
            return Err(format!(
                "its descriptor has {} bytes of arguments, and the limit is {MAX_ARGUMENT_BYTES}",
                word(8)
            ));
        }
        Ok(descriptor)
    }
}
