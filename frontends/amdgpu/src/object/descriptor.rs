//! What tells the hardware how to start a kernel: a descriptor of 64 bytes, or Mesa's older `amd_kernel_code_t`.

use wavecheck_amdgpu_isa::{Feature, InstructionSet};

use super::Image;
use super::elf::KERNEL_CODE_BYTES;
use super::error::BadKernel;
use super::metadata::MAX_ARGUMENT_BYTES;

#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    pub address: u64,
    /// The address of the first instruction.
    pub entry: u64,
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub argument_bytes: u32,
    pub wave64: bool,
    pub dynamic_stack: bool,
    /// Whether a work-group's waves may run on several compute units, by WGP_MODE or TG_SPLIT.
    pub splits_groups: bool,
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
    /// How many SGPRs, VGPRs and AGPRs a wave is given, if that is known.
    pub registers: Option<[u16; 3]>,
}

/// Where both forms have the two resource registers and the kernel's properties.
const RSRC1: usize = 48;
const RSRC2: usize = 52;
const PROPERTIES: usize = 56;

/// Only a descriptor has this one.
const RSRC3: usize = 44;

fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

impl Descriptor {
    pub(super) fn read(image: &Image, address: u64) -> Result<Self, BadKernel> {
        let (descriptor, words) = Self::read_shared::<64>(image, address)?;
        let properties = words[PROPERTIES / 4];
        if words[2] > MAX_ARGUMENT_BYTES {
            return Err(BadKernel::HugeArguments { bytes: words[2], limit: MAX_ARGUMENT_BYTES });
        }
        Ok(Self {
            shared_bytes: words[0],
            private_bytes: words[1],
            argument_bytes: words[2],
            dynamic_stack: bits(properties, 11, 1) != 0,
            splits_groups: descriptor.splits_groups
                || image.header.processor.set.has(Feature::UnifiedRegisters) && bits(words[RSRC3 / 4], 16, 1) != 0,
            preload_count: bits(properties, 16, 7),
            preload_start: bits(properties, 23, 9),
            registers: Some(descriptor.register_counts(image.header.processor.set, words[RSRC1 / 4], words[RSRC3 / 4])),
            ..descriptor
        })
    }

    /// The fields count in granules, as AMDGPUUsage gives them.
    fn register_counts(self, set: InstructionSet, rsrc1: u32, rsrc3: u32) -> [u16; 3] {
        let is_unified = set.has(Feature::UnifiedRegisters);
        let granule = if set.has(Feature::VgprBanks) {
            16
        } else if is_unified || !self.wave64 {
            8
        } else {
            4
        };
        let vectors = (bits(rsrc1, 0, 6) + 1) * granule;
        let vgprs = if is_unified { vectors.min((bits(rsrc3, 0, 6) + 1) * 4) } else { vectors };
        let sgprs =
            if set.has(Feature::CountedSgprs) { ((bits(rsrc1, 6, 4) + 1) * 8).next_multiple_of(16) } else { 128 };
        [sgprs, vgprs, if is_unified { vectors - vgprs } else { vectors }].map(|count| count as u16)
    }

    /// Reads the `amd_kernel_code_t` that comes before the code at `entry`.
    pub fn read_header(image: &Image, entry: u64) -> Result<Self, BadKernel> {
        let (descriptor, words) = Self::read_shared::<68>(image, entry.wrapping_sub(KERNEL_CODE_BYTES))?;
        let dynamic_stack = bits(words[PROPERTIES / 4], 20, 1) != 0;
        Ok(Self { private_bytes: words[15], shared_bytes: words[16], dynamic_stack, ..descriptor })
    }

    /// What the two forms share, and the words of their first `BYTES` bytes.
    fn read_shared<const BYTES: usize>(image: &Image, address: u64) -> Result<(Self, Vec<u32>), BadKernel> {
        let bytes = image.bytes_at(address).and_then(<[u8]>::first_chunk::<BYTES>).ok_or(BadKernel::StrayDescriptor)?;
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let entry = address.wrapping_add(u64::from_le_bytes(bytes.as_chunks().0[2]));
        if image.code_at(entry).is_none() || !entry.is_multiple_of(4) {
            return Err(BadKernel::Entry(image.shown_address(entry)));
        }
        let (set, properties) = (image.header.processor.set, words[PROPERTIES / 4]);
        let descriptor = Self {
            address,
            entry,
            wave64: !set.has(Feature::OnlyWave32) && (!set.has(Feature::Wave32) || bits(properties, 10, 1) == 0),
            user_values: bits(properties, 0, 7),
            ..Self::from_registers(set, words[RSRC1 / 4], words[RSRC2 / 4])
        };
        Ok((descriptor, words))
    }

    /// The part that is in COMPUTE_PGM_RSRC1 and COMPUTE_PGM_RSRC2.
    pub fn from_registers(set: InstructionSet, rsrc1: u32, rsrc2: u32) -> Self {
        let bit = |word, low| bits(word, low, 1) != 0;
        Self {
            float_mode: bits(rsrc1, 12, 8),
            dx10_clamp: bit(rsrc1, 21) || !set.has(Feature::IeeeMode),
            ieee: bit(rsrc1, 23) && set.has(Feature::IeeeMode),
            f16_saturates: bit(rsrc1, 26),
            splits_groups: bit(rsrc1, 29) && set.has(Feature::Wave32) && !set.has(Feature::Clusters),
            traps_exceptions: bits(rsrc2, 24, 7) != 0 || bits(rsrc2, 13, 2) != 0,
            user_sgprs: bits(rsrc2, 1, 5 + u32::from(set.has(Feature::VgprBanks))) as u8,
            group_ids: [7, 8, 9].map(|low| bit(rsrc2, low)),
            group_info: bit(rsrc2, 10),
            wave_offset: bit(rsrc2, 0),
            local_ids: (bits(rsrc2, 11, 2) as u8 + 1).min(3),
            ..Self::default()
        }
    }
}
