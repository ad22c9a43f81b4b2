//! Finds each opcode's row: first a word that disassembles, then what changes when one field does.

use anyhow::Result;
use wavecheck_amdgpu_isa::layout::Layout;
use wavecheck_amdgpu_isa::table::{Class, Row, Shape, Trait};
use wavecheck_amdgpu_isa::{Encoding, Extension, Feature, Field, Generation, InstructionSet, Target};

use crate::llvm_mc;

/// The text of every row of `set`.
pub fn rows(set: InstructionSet) -> Result<Vec<(Encoding, u32, String)>> {
    let target = set.usual_target();
    let mut opcodes = find_opcodes(target)?;
    let wide = ask(Target { set, wave64: true }, opcodes.iter().map(|opcode| (opcode.layout, opcode.bits)))?;
    let changes: Vec<_> = opcodes.iter().map(Opcode::changes).collect();
    let words = opcodes.iter().zip(&changes).flat_map(|(opcode, its)| its.iter().map(|it| (opcode.layout, it.1)));
    let mut texts = ask(target, words)?.into_iter();
    for (opcode, changes) in opcodes.iter_mut().zip(changes) {
        let answers = changes.into_iter().zip(&mut texts);
        opcode.answers =
            answers.filter_map(|((change, _), text)| Some((change, Text::new(opcode.encoding, &text?)))).collect();
    }
    let row = |(opcode, wide): (&Opcode, Option<String>)| {
        let wide = wide.map(|text| Text::new(opcode.encoding, &text));
        (opcode.encoding, opcode.number, opcode.row(wide.as_ref()).to_string())
    };
    Ok(opcodes.iter().zip(wide).map(row).collect())
}

/// One legal instruction for each opcode.
pub fn examples(target: Target) -> Result<Vec<(Encoding, u32, u128)>> {
    Ok(find_opcodes(target)?.iter().map(|opcode| (opcode.encoding, opcode.number, opcode.bits)).collect())
}

/// Disassembles each word with room for one literal or extension after it.
fn ask(target: Target, words: impl Iterator<Item = (Layout, u128)>) -> Result<Vec<Option<String>>> {
    let room = |layout: Layout| if layout.words == 1 && target.has(Feature::WideLiterals) { 2 } else { 1 };
    let bytes =
        |(layout, bits): (Layout, u128)| bits.to_le_bytes()[..4 * usize::from(layout.words + room(layout))].to_vec();
    llvm_mc::disassemble(target, &words.map(bytes).collect::<Vec<_>>())
}

fn find_opcodes(target: Target) -> Result<Vec<Opcode>> {
    let layouts: Vec<_> = Encoding::ALL.iter().filter_map(|&it| Some((it, it.layout(target.set)?))).collect();
    let mut candidates = Vec::new();
    for &(encoding, layout) in &layouts {
        for number in 0..1 << layout.fields.width(Field::Opcode) {
            let bits = layout.fields.write(Field::Opcode, number, layout.pattern.into());
            if encoding.is_second_half() || Encoding::of(target.set, bits as u32) == Some(encoding) {
                let starts = starting_points(target.set, encoding, layout);
                candidates.extend(starts.into_iter().map(|start| (encoding, layout, number, bits | start)));
            }
        }
    }
    let texts = ask(target, candidates.iter().map(|it| (it.1, it.3)))?;
    let mut opcodes: Vec<_> = (candidates.into_iter().zip(texts))
        .filter_map(|((encoding, layout, number, bits), text)| {
            Some(Opcode { encoding, layout, number, bits, text: Text::new(encoding, &text?), answers: Vec::new() })
        })
        .collect();
    opcodes.dedup_by_key(|opcode| (opcode.encoding, opcode.number));
    // LLVM 22 also takes gfx1200's products for gfx1250, which has deeper ones in their place.
    let is_shallow = |opcode: &Opcode| opcode.encoding == Encoding::Vop3p && (0x40..=0x5a).contains(&opcode.number);
    opcodes.retain(|opcode| !(target.has(Feature::DeepWmma) && is_shallow(opcode)));
    // There `op_sel_hi` is the format of `B`, and no format has all its bits set.
    for opcode in opcodes.iter_mut().filter(|opcode| opcode.text.mnemonic == "v_wmma_f32_16x16x128_f8f6f4") {
        opcode.bits = opcode.layout.fields.write(Field::OpSelHi, 0, opcode.bits);
    }
    Ok(opcodes)
}

/// Settings of the other fields with which an opcode may be legal. Those that show the most operands come first.
fn starting_points(set: InstructionSet, encoding: Encoding, layout: Layout) -> Vec<u128> {
    use Field::*;
    let (generation, off) = (set.generation(), set.generation().no_base());
    let settings: &[&[(Field, u32)]] = match encoding {
        Encoding::Flat | Encoding::Global | Encoding::Scratch => {
            &[&[(Glc, 1), (Hint, 1)], &[(Glc, 1), (Hint, 1), (Base, off)], &[], &[(Base, off)]]
        }
        // The register is in the field of the number, and shows only where that is off.
        Encoding::Smem if generation == Generation::Gfx8 => &[&[]],
        Encoding::Smem => {
            &[&[(OffsetIsImm, 1), (HasScalarOffset, 1)], &[(OffsetIsImm, 1), (HasScalarOffset, 1), (Glc, 1)], &[]]
        }
        Encoding::Ds => &[&[], &[(Gds, 1)]],
        Encoding::Buffer => &[&[], &[(Lds, 1)], &[(Glc, 1), (Hint, 1)]],
        Encoding::Vop3p => &[
            &[(OpSelHi, 7)],
            &[(OpSelHi, 7), (Src0, 256), (Src1, 256), (Src2, 256)],
            &[(Src0, 256), (Src1, 256), (Src2, 256)],
        ],
        Encoding::Vop1 | Encoding::Vop3 => &[&[], &[(Src0, 256)], &[(Dst, 0x7e)]],
        Encoding::Sop1 => &[&[], &[(Src0, 128)]],
        // The fifth address is NULL, and so are the two groups that a plain tensor lacks.
        Encoding::Image if set.has(Feature::Tensors) => return vec![1 | 1 << 22 | 0x7c << 56 | 0x7c7c << 80],
        // These set the channel mask and, for ray tracing, the bits that say how wide the descriptor is.
        Encoding::Image | Encoding::Sample if generation == Generation::Gfx12 => {
            return vec![1 << 22, 15 << 22 | 1 << 4];
        }
        Encoding::Image => return vec![1 << 8, 3 << 8, 0x9f00],
        Encoding::Interp => return vec![0, 1 << 40 | 1 << 49 | 1 << 58],
        _ => &[&[]],
    };
    settings
        .iter()
        .map(|it| it.iter().fold(0, |bits, &(field, value)| layout.fields.write(field, value, bits)))
        .collect()
}

struct Opcode {
    encoding: Encoding,
    layout: Layout,
    number: u32,
    /// A legal instruction with this opcode, and its text.
    bits: u128,
    text: Text,
    /// The text after each change that left the instruction legal.
    answers: Vec<(Change, Text)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Operand(Field, u32),
    /// These bits of the field are flipped.
    Modifier(Field, u32),
    Extension(Extension),
}

/// The inline constant 8, for operands that take no register.
const INLINE_EIGHT: u32 = 136;

impl Opcode {
    fn is_opaque(&self) -> bool {
        self.encoding.is_graphics() || ["mfma", "wmma", "v_interp"].iter().any(|it| self.text.mnemonic.contains(it))
    }

    fn changes(&self) -> Vec<(Change, u128)> {
        let fields = self.layout.fields;
        let mut changes = Vec::new();
        for &field in Field::ALL.iter().filter(|&&it| fields.width(it) != 0 && it != Field::Opcode && !self.is_opaque())
        {
            if field.is_operand() {
                let values: &[u32] = match (fields.width(field), self.encoding) {
                    (9, _) => &[256 + 8, 8],
                    (8, Encoding::Sop1) => &[8, INLINE_EIGHT],
                    // Bit 3 of gfx11's `s_waitcnt` means nothing.
                    (_, Encoding::Sopp) => &[8, 16],
                    _ => &[8],
                };
                changes
                    .extend(values.iter().map(|&it| (Change::Operand(field, it), fields.write(field, it, self.bits))));
            } else {
                let count = if field.is_per_source() { fields.width(field) } else { 1 };
                let flip =
                    |bit: u8| (Change::Modifier(field, 1u32 << bit), self.bits ^ fields.write(field, 1u32 << bit, 0));
                changes.extend((0..count).map(flip));
            }
        }
        if fields.width(Field::Src0) == 9 && !self.is_opaque() {
            // Sources after the first must be VGPRs, and a DPP control must suit 64-bit operands too.
            let vector_sources =
                [Field::Src1, Field::Src2].map(|it| if fields.width(it) == 9 { fields.write(it, 256, 0) } else { 0 });
            for (extension, src0, word) in
                [(Extension::Sdwa, 0xf9, 0x600), (Extension::Dpp, 0xfa, 0x15100), (Extension::Dpp8, 0xe9, 0)]
            {
                let bits = fields.write(Field::Src0, src0, self.bits) | word << (32 * self.layout.words);
                changes.push((Change::Extension(extension), bits));
                if vector_sources[0] != 0 {
                    changes.push((Change::Extension(extension), bits | vector_sources[0]));
                    changes.push((Change::Extension(extension), bits | vector_sources[0] | vector_sources[1]));
                }
            }
        }
        changes
    }

    /// `wide` is the text in wave64, where a lane mask is wider.
    fn row(&self, wide: Option<&Text>) -> Row<'_> {
        let name = &self.text.mnemonic;
        let mnemonic = name.strip_suffix("_e32").or(name.strip_suffix("_e64")).unwrap_or(name);
        let mut row = Row { mnemonic, ..Row::default() };
        if self.is_opaque() {
            row.traits.push(Trait::Opaque);
            return row;
        }
        if mnemonic != name {
            row.traits.push(Trait::Suffixed);
        }
        row.operands = self.operands(wide).into();
        let has_mask_dst = row.operands.iter().any(|it| it.field == Field::MaskDst && it.class != Class::Vcc);
        for (change, text) in self.answers.iter().filter(|answer| answer.1 != self.text) {
            match *change {
                Change::Modifier(Field::Abs | Field::OpSel, _) if has_mask_dst => {}
                Change::Modifier(Field::Neg, _) if text.whole.contains("sext(") => {}
                Change::Modifier(field, bit) => {
                    match row.modifiers.last_mut() {
                        Some((last, bits)) if *last == field => *bits |= bit,
                        _ => row.modifiers.push((field, bit)),
                    }
                    if matches!(field, Field::Glc | Field::Hint) && text.operands.len() < self.text.operands.len() {
                        row.traits.push(Trait::MayReturn);
                    }
                    if text.whole.contains("offset0:") {
                        row.traits.push(Trait::TwoOffsets);
                    }
                }
                Change::Extension(extension) if !row.extensions.contains(&extension) => {
                    let is_shown = ["_sel:BYTE", "row_mask:", "dpp8:"].iter().any(|it| text.whole.contains(it));
                    row.extensions.extend(is_shown.then_some(extension));
                }
                _ => {}
            }
        }
        self.allow_hidden_bits(&mut row);
        // A random word has no halves, though the disassembler shows a bit for them.
        if mnemonic.starts_with("v_cvt_sr_") && mnemonic.ends_with("8_f16") {
            row.modifiers.iter_mut().filter(|it| it.0 == Field::OpSel).for_each(|it| it.1 &= !2);
        }
        // A bit that the opcode needs cannot be flipped, but is allowed.
        for (field, ..) in self.layout.fields.pieces().filter(|it| it.0 > Field::Omod) {
            if self.layout.fields.read(field, self.bits) != 0 && row.allowed(field) == 0 {
                row.modifiers.push((field, 1));
            }
        }
        row
    }

    /// Adds the bits that the operands imply, since the text of the probed instruction does not always show them.
    fn allow_hidden_bits(&self, row: &mut Row) {
        let has_data = row.operands.iter().any(|it| it.field == Field::Data && it.class == Class::Vector);
        if has_data && self.layout.fields.width(Field::Acc) != 0 && row.allowed(Field::Acc) == 0 {
            row.modifiers.push((Field::Acc, 1));
        }
        let is_half = |field| row.operands.iter().any(|it| it.field == field && it.class == Class::Half);
        let halves = [Field::Src0, Field::Src1, Field::Src2].into_iter().zip(0..).filter(|it| is_half(it.0));
        let halves = halves.fold(0, |bits, (_, index)| bits | 1 << index);
        row.modifiers.iter_mut().filter(|it| it.0 == Field::OpSel).for_each(|it| it.1 |= halves);
    }

    fn operands(&self, wide: Option<&Text>) -> Vec<Shape> {
        let mut shapes = [None; 6];
        for (change, text) in &self.answers {
            let Change::Operand(field, value) = *change else { continue };
            let is_changed = |&index: &usize| text.operands.get(index) != self.text.operands.get(index);
            let changed = (0..text.operands.len()).find(is_changed);
            // Some immediates print as several words, so that only the whole text differs.
            let last = (field == Field::Imm && *text != self.text).then(|| text.operands.len().saturating_sub(1));
            let Some(index) = changed.or(last) else { continue };
            let (mut class, dwords) = classify(text.operands.get(index).map_or("", |it| it));
            if value == INLINE_EIGHT {
                class = Class::Scalar;
            }
            let is_refused = text.invalid_operands > self.text.invalid_operands;
            if is_refused || field == Field::MaskDst && (class != Class::Scalar || index != 1) {
                continue;
            }
            let is_wider = self.encoding != Encoding::Global
                && wide.is_some_and(|wide| wide.operands.get(index) != self.text.operands.get(index));
            // gfx9 has no wave32 to compare with. There a pair is a mask if it is scalar, or steers a 32-bit operation.
            let steers = field == Field::Src2 && self.text.operands[0] == "v0";
            let is_gfx9_mask = self.encoding == Encoding::Vop3 && dwords == 2 && (class == Class::Scalar || steers);
            let shape = if is_wider || is_gfx9_mask { (Class::Mask, 1) } else { (class, dwords) };
            shapes[index].get_or_insert(Shape { field, class: shape.0, dwords: shape.1 });
        }
        for (index, operand) in self.text.operands.iter().enumerate() {
            let (field, class) = match operand.as_str() {
                "off" => (Field::Addr, Class::Vector),
                "vcc" | "vcc_lo" => (if index < 2 { Field::MaskDst } else { Field::Src2 }, Class::Vcc),
                _ => continue,
            };
            shapes[index].get_or_insert(Shape { field, class, dwords: 1 });
        }
        shapes.into_iter().flatten().collect()
    }
}

/// The class and width of an operand such as `v8`, `s[8:11]`, `v8.l` or `0x8`.
fn classify(operand: &str) -> (Class, u8) {
    let register = || {
        let (file, numbers) = operand.split_at_checked(1)?;
        let class = Class::from_name(file).filter(|_| "vsa".contains(file))?;
        if let Some((first, last)) = numbers.trim_matches(['[', ']']).split_once(':') {
            return Some((class, last.parse::<u8>().ok()? - first.parse::<u8>().ok()? + 1));
        }
        let number = numbers.strip_suffix(".l");
        number.unwrap_or(numbers).parse::<u8>().ok().map(|_| (if number.is_some() { Class::Half } else { class }, 1))
    };
    register().unwrap_or((if operand.parse::<u32>().is_ok() { Class::Decimal } else { Class::Hex }, 1))
}

/// A line of disassembly, without its comments.
#[derive(PartialEq)]
struct Text {
    whole: String,
    mnemonic: String,
    operands: Vec<String>,
    /// How many operands LLVM remarked on.
    invalid_operands: usize,
}

impl Text {
    fn new(encoding: Encoding, line: &str) -> Self {
        let half = line.split(" :: ").nth(usize::from(encoding.is_second_half())).unwrap_or_default();
        let whole: String = half.split("/*").map(|part| part.rsplit("*/").next().unwrap_or_default()).collect();
        let (mnemonic, rest) = whole.split_once(' ').unwrap_or((&whole, ""));
        let mut depth = 0;
        let is_separator = |c| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            c == ',' && depth == 0
        };
        let operands =
            rest.split(is_separator).filter_map(|it| it.split_whitespace().next()).map(str::to_owned).collect();
        Self { mnemonic: mnemonic.to_owned(), operands, invalid_operands: half.matches("/*").count(), whole }
    }
}
