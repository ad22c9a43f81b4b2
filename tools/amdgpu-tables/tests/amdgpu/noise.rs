//! Words that no compiler wrote.

use amdgpu_tables::random::Random;
use anyhow::{Result, ensure};
use wavecheck_amdgpu_isa::{InstructionSet, Target, decode};

pub fn decodes() -> Result<()> {
    let mut random = Random::seeded(0);
    let mut accepted = 0;
    for _ in 0..50_000 {
        let target = Target { set: random.pick(&InstructionSet::ALL), wave64: random.one_in(2) };
        // Sparse words have fewer reserved bits set.
        let sparse = u128::from(random.bits() & random.bits()) << 64 | u128::from(random.bits() & random.bits());
        let code = (sparse | u128::from(random.word() & 0xffff_0000)).to_le_bytes();
        let code = &code[..random.pick(&[0, 3, 4, 7, 8, 12, 16, 16, 16])];
        if let Ok(decoded) = decode(target, code) {
            ensure!(usize::from(decoded.bytes) <= code.len(), "`{decoded}` is longer than its {} bytes", code.len());
            accepted += usize::from(decoded.to_string().starts_with(decoded.first.mnemonic()));
        }
    }
    ensure!(accepted > 10_000, "only {accepted} words were instructions");
    Ok(())
}
