//! Instructions with random operands and modifiers.

use wavecheck_amdgpu_isa::table::{Class, Row, Shape};
use wavecheck_amdgpu_isa::{Encoding, Extension, Feature, Field, Target};

use crate::random::Random;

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
            !(!target.has(Feature::LongLiterals) && layout.words == 2 || row.mnemonic.starts_with("s_barrier"));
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
        let (src0, word) = extension_word(extension, target, encoding, row, random);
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
fn extension_word(
    extension: Extension,
    target: Target,
    encoding: Encoding,
    row: &Row,
    random: &mut Random,
) -> (u32, u128) {
    let fields = extension.fields(target.set, encoding);
    let sources = if row.operands.iter().any(|shape| shape.field == Field::Src1) { 3 } else { 1 };
    let word = fields.pieces().fold(0, |word, (field, ..)| {
        let value = match field {
            Field::Src0 => 2 * random.below(50),
            Field::ScalarSources | Field::Omod if target.has(Feature::NarrowSdwa) => 0,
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
