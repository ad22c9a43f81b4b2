//! Words that no compiler wrote.

use std::fmt::Write;

use amdgpu_tables::{llvm_mc, probe};
use anyhow::{Result, ensure};
use wavecheck_amdgpu::Amdgpu;
use wavecheck_amdgpu_isa::table::Row;
use wavecheck_amdgpu_isa::{InstructionSet, Target, decode};
use wavecheck_ir::{Entry, Frontend, Input, LoadOptions, verify};

use crate::decoder::variant;
use crate::none_of;
use crate::random::Random;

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

/// Each opcode with random operands and modifiers, and then with a bit flipped as well.
pub fn lifts() -> Result<()> {
    use InstructionSet::*;
    let mut problems = Vec::new();
    for (set, wave64) in [(Gfx906, true), (Gfx950, true), (Gfx1010, false), (Gfx1150, true), (Gfx1200, false)] {
        let (target, mut random, mut text) = (Target { set, wave64 }, Random::seeded(set as u64), String::new());
        for (encoding, opcode, example) in probe::examples(target)? {
            let Some(row) = Row::find(set, encoding, opcode) else { continue };
            for flip in [0, 1 << random.below(64)] {
                let code = (variant(target, encoding, example, &row, &mut random) ^ flip).to_le_bytes();
                let Ok(decoded) = decode(target, &code) else { continue };
                let (name, bytes) = (format!("f{}", text.len()), format!("{:?}", &code[..decoded.bytes.into()]));
                writeln!(text, ".type {name},@function\n{name}: .byte {}\ns_endpgm", bytes.trim_matches(['[', ']']))?;
            }
        }
        let bytes = llvm_mc::object(target, &text)?;
        let options = LoadOptions { check_waits: true, ..LoadOptions::default() };
        let program = Amdgpu.load(&[Input { name: "noise", bytes: &bytes }], &options)?;
        for entry in program.functions() {
            let function = program.lift(Entry { wave_size: target.lanes(), ..entry })?;
            if let Err(error) = verify(&function, &program.info().registers) {
                let place = program.describe(wavecheck_ir::Origin(entry.address));
                problems.push(format!("{} `{}`: {error}", set.name(), place.instruction));
            }
        }
    }
    none_of(problems)
}
