//! Every table row, with varied operands and modifiers, must read as `llvm-mc` reads it.

use std::collections::BTreeMap;

use amdgpu_tables::random::Random;
use amdgpu_tables::trials::none_of;
use amdgpu_tables::variant::variant;
use amdgpu_tables::{llvm_mc, probe};
use anyhow::{Context, Result};
use wavecheck_amdgpu_isa::table::{Row, Trait};
use wavecheck_amdgpu_isa::{DecodeError, Decoded, Encoding, Feature, Field, InstructionSet, Target, decode};

/// How many instructions are made from each row. The first is the one that the row was probed with, and the last
/// few set modifiers that the row does not have, in case LLVM thinks otherwise. A row that an earlier set has gets two.
const VARIANTS: usize = 10;

/// LLVM disassembles more than the hardware takes, so a variant is first passed through its assembler as well. Our
/// text for the bytes that come out must be LLVM's own, or another spelling that assembles to the same bytes.
pub fn agrees_with_llvm(set: InstructionSet) -> Result<()> {
    let target = set.usual_target();
    let mut random = Random::seeded(set as u64);
    let longest = if set.has(Feature::LongLiterals) { 12 } else { 8 };
    let (mut rows, mut words) = (Vec::new(), Vec::new());
    for (encoding, opcode, example) in probe::examples(target)? {
        let row = Row::find(set, encoding, opcode).with_context(|| format!("no row for {encoding:?} {opcode:#x}"))?;
        let mut earlier = set.generation().instruction_sets().take_while(|&other| other != set);
        let is_inherited = earlier.any(|other| Row::find(other, encoding, opcode).as_ref() == Some(&row));
        for index in 0..if is_inherited { 2 } else { VARIANTS } {
            let mut bits = if index == 0 { example } else { variant(target, encoding, example, &row, &mut random) };
            if index >= VARIANTS - 3 {
                bits ^= left_out(target, encoding, &row, &mut random);
            }
            let code = bits.to_le_bytes();
            words.push(code[..decode(target, &code).map_or(longest, |it| it.bytes.into())].to_vec());
            rows.push(((encoding, row.mnemonic, row.has(Trait::Opaque)), is_inherited));
        }
    }
    let theirs: Vec<_> = llvm_mc::disassemble(target, &words)?.into_iter().map(Option::unwrap_or_default).collect();
    let codes = llvm_mc::assemble(target, &theirs)?;
    let ours: Vec<_> = codes.iter().map(|code| decode(target, code.as_deref().unwrap_or_default())).collect();
    let texts: Vec<_> = ours.iter().map(|it| it.as_ref().map_or(String::new(), ToString::to_string)).collect();
    let reassembled = llvm_mc::assemble(target, &texts)?;

    let (mut problems, mut agreed) = (Vec::new(), BTreeMap::new());
    for (index, (theirs, (row @ (_, mnemonic, is_opaque), is_inherited))) in theirs.iter().zip(rows).enumerate() {
        let count = agreed.entry(row).or_insert(usize::from(is_inherited));
        // `lit` marks a literal that no assembler would choose.
        let Some(code) = codes[index].as_ref().filter(|_| !theirs.contains("lit(") && !theirs.contains("Invalid"))
        else {
            // For some opcodes the assembler takes back few of the disassembler's lines, or none.
            let is_named = |it: Decoded| it.parts().any(|it| it.mnemonic() == mnemonic) && theirs.contains(mnemonic);
            let is_rare = is_opaque || mnemonic.starts_with("s_waitcnt_") || mnemonic.starts_with("v_dual_");
            *count += usize::from(is_rare && decode(target, &words[index]).is_ok_and(is_named));
            continue;
        };
        let is_same = texts[index] == *theirs || reassembled[index] == codes[index];
        match &ours[index] {
            Ok(it) if it.bytes as usize != code.len() => problems.push(format!("{} bytes for `{theirs}`", it.bytes)),
            Ok(it) if is_same || is_opaque && it.first.mnemonic() == mnemonic => *count += 1,
            Ok(it) => problems.push(format!("`{it}` for `{theirs}`")),
            // The assembler turns some constants into a literal, though DPP has taken its place.
            Err(DecodeError::IllegalValue { field: Field::Literal, .. }) if theirs.contains("_e64_dpp") => {}
            // It also passes on a bit of `op_sel` for a random word, which has no halves.
            Err(DecodeError::ReservedBits { .. }) if theirs.starts_with("v_cvt_sr_") && theirs.contains("8_f16") => {}
            Err(error) => problems.push(format!("{error} for `{theirs}`")),
        }
    }
    problems.extend(agreed.iter().filter(|it| *it.1 == 0).map(|(row, _)| format!("no variant of {row:?} is legal")));
    none_of(problems)
}

/// Some bits of one modifier that `row` does not allow.
fn left_out(target: Target, encoding: Encoding, row: &Row, random: &mut Random) -> u128 {
    let fields = encoding.layout(target.set).expect("the table has the encoding").fields;
    let is_lacking =
        |&field: &Field| field > Field::Opcode && !row.allowed(field) & ((1 << fields.width(field)) - 1) != 0;
    let lacking: Vec<_> = fields.pieces().map(|piece| piece.0).filter(is_lacking).collect();
    let field = if lacking.is_empty() { Field::ExtraWords } else { random.pick(&lacking) };
    fields.write(field, random.word() & !row.allowed(field), 0)
}
