//! The manual's page of how many opcodes run, and which do not.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use wavecheck_amdgpu_isa::table::Row;
use wavecheck_amdgpu_isa::{Encoding, Generation, InstructionSet};

const INTRODUCTION: &str = "\
# AMDGPU opcode coverage

`cargo run --example amdgpu-tables` writes this page from the decoder's tables, and a test fails when it is stale.

An opcode is one number in one encoding, so the short and the long form of `v_add_f32` count as two. Every opcode below
is decoded. One that does not run is reported as `unsupported`, by name and address, when a wave reaches it.
[AMDGPU](amdgpu.md#what-is-not-supported) lists the modifiers and modes that are refused on opcodes that do run.

| instruction set | opcodes | in excluded families | others | of those, run | share |
|---|--:|--:|--:|--:|--:|
";

/// The family of an instruction that has no part in compute kernels.
pub fn excluded_family(encoding: Encoding, mnemonic: &str) -> Option<&'static str> {
    let has = |marks: &[&str]| marks.iter().any(|mark| mnemonic.contains(mark));
    match encoding {
        _ if has(&["_bvh"]) && encoding != Encoding::Sopp => Some("ray tracing"),
        _ if has(&["tensor_"]) => None,
        Encoding::Image | Encoding::Sample => Some("image"),
        _ if encoding.is_graphics() || has(&["v_interp"]) => Some("export and interpolation"),
        _ => None,
    }
}

pub fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for set in InstructionSet::ALL {
        let (all, others) = (Row::all(set).count(), in_scope(set).count());
        let running = in_scope(set).filter(|mnemonic| wavecheck_amdgpu::supports(set, mnemonic)).count();
        let (name, excluded, share) = (set.name(), all - others, 100.0 * running as f64 / others as f64);
        writeln!(page, "| {name} | {all} | {excluded} | {others} | {running} | {share:.1}% |").unwrap();
    }
    page += "\n## What does not run\n";
    for generation in Generation::ALL {
        let mut families = BTreeMap::<_, BTreeSet<_>>::new();
        let rows = generation.instruction_sets().flat_map(|set| Row::all(set).map(move |row| (set, row)));
        for (set, (encoding, _, Row { mnemonic, .. })) in rows {
            if !wavecheck_amdgpu::supports(set, mnemonic) {
                families.entry(excluded_family(encoding, mnemonic)).or_default().insert(mnemonic);
            }
        }
        let others: Vec<_> = families.remove(&None).into_iter().flatten().map(|name| format!("`{name}`")).collect();
        let counts: Vec<_> =
            families.iter().filter_map(|(family, names)| Some(format!("{} {}", names.len(), (*family)?))).collect();
        let (name, counts) = (generation.name(), counts.join(", "));
        writeln!(page, "\n### {name}\n\nMnemonics in excluded families: {counts}. The others:\n").unwrap();
        others.chunks(4).for_each(|line| writeln!(page, "{}", line.join(" ")).unwrap());
    }
    page
}

/// The mnemonic of each opcode outside the excluded families.
pub fn in_scope(set: InstructionSet) -> impl Iterator<Item = &'static str> {
    let rows = Row::all(set).filter(|(encoding, _, row)| excluded_family(*encoding, row.mnemonic).is_none());
    rows.map(|(.., row)| row.mnemonic)
}
