//! Which of a processor's opcodes a campaign has met.

use std::collections::BTreeSet;

use wavecheck_amdgpu_isa::Processor;
use wavecheck_amdgpu_isa::table::Row;
use wavecheck_session::Binary;

/// Every mnemonic of a processor. One that is unknown has none.
pub fn all(processor: &str) -> BTreeSet<&'static str> {
    Processor::from_name(processor)
        .into_iter()
        .flat_map(|it| Row::all(it.set))
        .map(|(_, _, row)| row.mnemonic)
        .collect()
}

/// Those that a code object holds, in whatever encoding.
pub fn used(processor: &str, bytes: &[u8]) -> BTreeSet<&'static str> {
    let binary = Binary { name: processor.into(), modules: vec![bytes.into()] };
    let listing = binary.load(&Default::default()).map(|program| program.disassemble()).unwrap_or_default();
    let mut words: BTreeSet<&str> = listing.split_whitespace().collect();
    for encoding in ["_dpp", "_sdwa", "_e32", "_e64"] {
        words = words.into_iter().map(|word| word.trim_end_matches(encoding)).collect();
    }
    all(processor).into_iter().filter(|mnemonic| words.contains(mnemonic)).collect()
}
