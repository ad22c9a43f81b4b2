//! Every table row, with varied operands and modifiers, must read as `llvm-mc` reads it.

use std::collections::BTreeMap;

use amdgpu_tables::{llvm_mc, probe};
use anyhow::{Context, Result};
use wavecheck_amdgpu_isa::table::{Class, Row, Shape, Trait};
use wavecheck_amdgpu_isa::{
    DecodeError, Decoded, Encoding, Extension, Field, Generation, InstructionSet, Target, decode,
};

use crate::none_of;
use crate::random::Random;

/// How many instructions are made from each row. The first is the one that the row was probed with, and the last
/// few set modifiers that the row does not have, in case LLVM thinks otherwise. A row that an earlier set has gets two.
const VARIANTS: usize = 10;

/// LLVM disassembles more than the hardware takes, so a variant is first passed through its assembler as well. Our
/// text for the bytes that come out must be LLVM's own, or another spelling that assembles to the same bytes.
pub fn agrees_with_llvm(set: InstructionSet) -> Result<()> {
    let target = Target { set, wave64: set.generation() == Generation::Gfx9 };
    let mut random = Random::seeded(set as u64);
    let longest = if set.generation() == Generation::Gfx9 { 8 } else { 12 };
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

/// `example` with other operands and modifiers, and whatever follows it.
pub fn variant(target: Target, encoding: Encoding, example: u128, row: &Row, random: &mut Random) -> u128 {
    let layout = encoding.layout(target.set).expect("the table has the encoding");
    let (fields, after) = (layout.fields, 32 * u32::from(layout.words));
    let mut bits = example | u128::from(random.word() >> random.pick(&[0, 16])) << after;
    bits = fields.write(Field::ExtraWords, random.word(), bits);
    // An instruction can read only so many scalars.
    let scalar_source = random.pick(&[Field::Src0, Field::Src1, Field::Src2, Field::Dst]);
    for &shape in row.operands.iter().filter(|shape| shape.class != Class::Vcc) {
        let code = operand(shape, encoding, fields.width(shape.field), shape.field == scalar_source, random);
        // LLVM 22's disassembler crashes on a literal where the hardware takes none.
        let has_room =
            !(target.generation() == Generation::Gfx9 && layout.words == 2 || row.mnemonic.starts_with("s_barrier"));
        let is_literal = code == 255 && matches!(shape.field, Field::Src0 | Field::Src1 | Field::Src2);
        bits = fields.write(shape.field, if is_literal && !has_room { 128 } else { code }, bits);
    }
    for &(field, allowed) in &row.modifiers {
        if random.one_in(2) {
            bits = fields.write(field, random.word() & allowed, bits);
        }
    }
    if !row.extensions.is_empty() && random.one_in(2) {
        let extension = random.pick(&row.extensions);
        let (src0, word) = extension_word(extension, encoding, row, random);
        bits = fields.write(Field::Src0, src0, bits) & !(u128::MAX << after) | word << after;
    }
    bits
}

fn operand(shape: Shape, encoding: Encoding, width: u8, prefers_scalar: bool, random: &mut Random) -> u32 {
    let Shape { field, class, dwords } = shape;
    let vector = if dwords == 1 { random.below(256) } else { 2 * random.below(112) };
    let scalar = match dwords {
        1 if class != Class::Mask && random.one_in(3) => random.pick(&[106, 107, 109, 124, 125, 126, 127]),
        1 if class != Class::Mask => random.below(102),
        1 | 2 => random.pick(&[2, 38, 100, 106, 110]),
        _ => 4 * random.below(21),
    };
    let constant = random.pick(&[128, 129, 192, 193, 208, 240, 243, 247, 248, 255]);
    let takes_constants =
        matches!(field, Field::Src0 | Field::Src1 | Field::Src2) && class != Class::Mask && dwords <= 2;
    match (class, field) {
        (Class::Decimal | Class::Hex, _) => random.word() >> random.below(32),
        (Class::Scalar, Field::Base) if encoding == Encoding::Smem => scalar / 2,
        (Class::Scalar, Field::Base) if encoding <= Encoding::Global && random.one_in(3) => {
            random.pick(&[0x7c, 0x7d, 0x7f])
        }
        (Class::Scalar, Field::Base) if dwords == 4 => scalar / 4,
        (Class::Vector | Class::Half | Class::Acc, _) if width != 9 => vector,
        (Class::Vector | Class::Half | Class::Acc, _) if dwords > 2 || !prefers_scalar => 256 + vector,
        _ if takes_constants && random.one_in(2) => constant,
        _ => scalar,
    }
}

/// The first source that announces `extension`, and its word.
fn extension_word(extension: Extension, encoding: Encoding, row: &Row, random: &mut Random) -> (u32, u128) {
    let fields = extension.fields(encoding);
    let sources = if row.operands.iter().any(|shape| shape.field == Field::Src1) { 3 } else { 1 };
    let word = fields.pieces().fold(0, |word, (field, ..)| {
        let value = match field {
            Field::Src0 => 2 * random.below(50),
            Field::Src1Sel if sources == 1 => 0,
            Field::DstSel | Field::Src0Sel | Field::Src1Sel => random.below(7),
            Field::DstUnused => random.below(3),
            Field::MaskDst => 2 * random.below(50),
            Field::DppControl if extension == Extension::Dpp => {
                random.pick(&[0, 0xb0, 0x100, 0x110, 0x120, 0x130, 0x140, 0x150, 0x160]) + random.below(16)
            }
            Field::Neg
            | Field::Abs
            | Field::Sext
            | Field::ScalarSources
            | Field::Omod
            | Field::Clamp
            | Field::FetchInactive
                if !random.one_in(4) =>
            {
                0
            }
            Field::Neg | Field::Abs | Field::Sext | Field::ScalarSources => random.word() & sources,
            _ => random.word(),
        };
        fields.write(field, value, word)
    });
    let announcer = match extension {
        Extension::Sdwa => 0xf9,
        Extension::Dpp => 0xfa,
        Extension::Dpp8 => 0xe9 + random.below(2),
    };
    (announcer, word)
}
