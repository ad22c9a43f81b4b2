//! Instructions that no compiler wrote.

use std::fmt::Write;

use amdgpu_tables::random::Random;
use amdgpu_tables::trials::none_of;
use amdgpu_tables::variant::variant;
use amdgpu_tables::{llvm_mc, probe};
use anyhow::Result;
use wavecheck_amdgpu::Amdgpu;
use wavecheck_amdgpu_isa::table::Row;
use wavecheck_amdgpu_isa::{InstructionSet, Target, decode};
use wavecheck_ir::{Entry, Frontend, Input, LoadOptions, verify};

/// Each opcode with random operands and modifiers, and then with a bit flipped as well.
pub fn lifts() -> Result<()> {
    use InstructionSet::*;
    let mut problems = Vec::new();
    for (set, wave64) in
        [(Gfx801, true), (Gfx906, true), (Gfx950, true), (Gfx1010, false), (Gfx1150, true), (Gfx1200, false)]
    {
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
