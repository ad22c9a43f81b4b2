//! The opcode tables: one sorted text file for each generation, searched in place so that start-up costs nothing.
//!
//! A line is `ENCODING OPCODE SETS MNEMONIC ITEM...`. `SETS` has a letter for each [`InstructionSet`] with the row.
//! An item is an operand (`src0:v2`, a [`Field`], a [`Class`] and a width), a modifier (`clamp`, or `neg=3` with the
//! bits that may be set), an [`Extension`] or a [`Trait`].

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

use smallvec::SmallVec;

use crate::layout::named;
use crate::{Encoding, Extension, Field, Generation, InstructionSet};

/// What one opcode is called, and which fields it uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row<'a> {
    pub mnemonic: &'a str,
    /// In the order of the assembly text.
    pub operands: SmallVec<[Shape; 5]>,
    /// Each modifier, with the bits of it that may be set.
    pub modifiers: SmallVec<[(Field, u32); 10]>,
    pub extensions: SmallVec<[Extension; 3]>,
    pub traits: SmallVec<[Trait; 3]>,
}

/// Where an operand is encoded, and what it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub field: Field,
    pub class: Class,
    pub dwords: u8,
}

named! {
    /// What an operand's field names. A field of nine bits can also name scalars and constants.
    Class {
        Vector "v",
        /// Half of a VGPR.
        Half "h",
        Acc "a",
        Scalar "s",
        /// Scalar registers with a bit for each lane.
        Mask "m",
        /// VCC, which takes no bits to encode.
        Vcc "c",
        Decimal "d",
        Hex "x",
    }
}

named! {
    Trait {
        /// The text has `_e32` or `_e64` after the mnemonic.
        Suffixed "suffixed",
        /// An atomic that has a destination only when it is asked to return.
        MayReturn "returns",
        /// The offset is two offsets of eight bits.
        TwoOffsets "pair",
        /// The table does not give the operands. Only those of a matrix instruction are decoded.
        Opaque "opaque",
    }
}

impl Row<'static> {
    pub fn find(set: InstructionSet, encoding: Encoding, opcode: u32) -> Option<Self> {
        thread_local! {
            static FOUND: RefCell<BTreeMap<(InstructionSet, Encoding, u32), Option<Row<'static>>>> = RefCell::default();
        }
        FOUND.with_borrow_mut(|found| {
            found.entry((set, encoding, opcode)).or_insert_with(|| Self::search(set, encoding, opcode)).clone()
        })
    }

    fn search(set: InstructionSet, encoding: Encoding, opcode: u32) -> Option<Self> {
        let (text, key) = (text(set.generation()), key(encoding, opcode));
        let lines = text[first_line_from(text, &key)..].lines();
        lines.map_while(|line| line.strip_prefix(&key)).find_map(|rest| Self::parse(set, rest))
    }

    /// Every row of `set`, with its encoding and opcode.
    pub fn all(set: InstructionSet) -> impl Iterator<Item = (Encoding, u32, Self)> {
        text(set.generation()).lines().filter_map(move |line| {
            let (encoding, rest) = line.split_once(' ')?;
            let (opcode, rest) = rest.split_once(' ')?;
            Some((Encoding::from_name(encoding)?, u32::from_str_radix(opcode, 16).ok()?, Self::parse(set, rest)?))
        })
    }

    fn parse(set: InstructionSet, text: &'static str) -> Option<Self> {
        let mut items = text.split(' ');
        items.next().filter(|sets| sets.contains(set.letter()))?;
        let mut row = Self { mnemonic: items.next()?, ..Self::default() };
        for item in items {
            if let Some((field, shape)) = item.split_once(':') {
                let (class, dwords) = shape.split_at(1);
                let (field, class) = (Field::from_name(field)?, Class::from_name(class)?);
                row.operands.push(Shape { field, class, dwords: dwords.parse().unwrap_or(1) });
            } else if let Some((field, bits)) = item.split_once('=') {
                row.modifiers.push((Field::from_name(field)?, bits.parse().ok()?));
            } else if let Some(field) = Field::from_name(item) {
                row.modifiers.push((field, u32::MAX));
            } else if let Some(extension) = Extension::from_name(item) {
                row.extensions.push(extension);
            } else {
                row.traits.push(Trait::from_name(item)?);
            }
        }
        Some(row)
    }
}

impl Row<'_> {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    /// The bits of `field` that may be set.
    pub fn allowed(&self, field: Field) -> u32 {
        self.modifiers.iter().find(|modifier| modifier.0 == field).map_or(0, |modifier| modifier.1)
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.mnemonic)?;
        for Shape { field, class, dwords } in &self.operands {
            write!(f, " {}:{}", field.name(), class.name())?;
            if *dwords != 1 {
                write!(f, "{dwords}")?;
            }
        }
        for (field, bits) in &self.modifiers {
            write!(f, " {}", field.name())?;
            if field.is_per_source() {
                write!(f, "={bits}")?;
            }
        }
        let names = self.extensions.iter().map(|it| it.name()).chain(self.traits.iter().map(|it| it.name()));
        names.into_iter().try_for_each(|name| write!(f, " {name}"))
    }
}

/// How the lines for an opcode begin.
pub fn key(encoding: Encoding, opcode: u32) -> String {
    format!("{} {opcode:03x} ", encoding.name())
}

/// The committed table.
pub fn text(generation: Generation) -> &'static str {
    match generation {
        Generation::Gfx8 => include_str!("../tables/gfx8.txt"),
        Generation::Gfx9 => include_str!("../tables/gfx9.txt"),
        Generation::Gfx10 => include_str!("../tables/gfx10.txt"),
        Generation::Gfx11 => include_str!("../tables/gfx11.txt"),
        Generation::Gfx12 => include_str!("../tables/gfx12.txt"),
    }
}

/// The offset of the first line of `text` that does not sort before `key`.
fn first_line_from(text: &str, key: &str) -> usize {
    let next_line = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let (mut low, mut high) = (0, text.len());
    while low < high {
        let middle = (low + high) / 2;
        let line = &text[next_line(middle)..];
        if !line.is_empty() && line < key { low = middle + 1 } else { high = middle }
    }
    // The first line is a comment, so every row follows a line end.
    next_line(low)
}
