//! `.AMDGPU.config`: the hardware registers that each function wants, where the triple is neither HSA nor PAL.

use super::Symbol;

const COMPUTE_PGM_RSRC1: u32 = 0xb848;
const COMPUTE_PGM_RSRC2: u32 = 0xb84c;
const SPI_PS_INPUT_ADDR: u32 = 0x286d0;
/// LLVM's count of spilt VGPRs, which ends each function's list.
const LAST: u32 = 8;

#[derive(Clone, Copy, Default)]
pub struct Config {
    pub rsrc1: u32,
    pub rsrc2: u32,
    /// The inputs of a pixel shader that have registers.
    pub pixel_inputs: u32,
}

impl Config {
    /// No less than the static LDS. The unit is 512 bytes, but on processors with more LDS, where it is a 128th of it.
    pub fn lds_bytes(self, capacity: u32) -> u32 {
        ((self.rsrc2 >> 15 & 0x1ff) * (capacity / 128)).min(capacity)
    }
}

pub fn parse(section: &[u8]) -> Vec<Config> {
    let (mut all, mut config) = (Vec::new(), Config::default());
    for pair in section.as_chunks::<4>().0.as_chunks::<2>().0 {
        match pair.map(u32::from_le_bytes) {
            [COMPUTE_PGM_RSRC1, value] => config.rsrc1 = value,
            [COMPUTE_PGM_RSRC2, value] => config.rsrc2 = value,
            [SPI_PS_INPUT_ADDR, value] => config.pixel_inputs = value,
            [LAST, _] => all.push(std::mem::take(&mut config)),
            _ => {}
        }
    }
    all
}

/// The section has no names, and follows the order of the code. If some function has no symbol, nothing is assigned.
pub fn assign(configs: &[Config], symbols: &mut [Symbol]) {
    let mut functions: Vec<_> = symbols.iter_mut().filter(|symbol| symbol.is_function).collect();
    functions.sort_by_key(|function| (function.address, function.size));
    // Aliases share their code. Empty shaders share an address, and are not aliases.
    let groups: Vec<_> = functions.chunk_by_mut(|a, b| a.address == b.address && a.size != 0).collect();
    if groups.len() == configs.len() {
        groups
            .into_iter()
            .zip(configs)
            .for_each(|(group, &config)| group.iter_mut().for_each(|it| it.config = Some(config)));
    }
}
