//! Where the fields of each encoding lie, in each generation.

use crate::Generation::{Gfx8, Gfx9, Gfx10, Gfx11, Gfx12};
use crate::{Feature, Generation, InstructionSet};

/// Declares an enum whose variants have the names by which the tables know them.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}
pub(crate) use named;

named! {
    /// A family of instructions with one layout. An encoding comes before any whose prefix begins its own.
    Encoding {
        Sop1 "sop1", Sopc "sopc", Sopp "sopp", Sopk "sopk", Sop2 "sop2", Smem "smem",
        Vop1 "vop1", Vopc "vopc", Vop2 "vop2", Vop3p "vop3p", Vop3 "vop3", DualX "vopdx", DualY "vopdy",
        LongDualX "vopd3x", LongDualY "vopd3y",
        Ds "ds", Flat "flat", Scratch "scratch", Global "global", Buffer "mubuf", TypedBuffer "mtbuf",
        Image "image", Sample "sample", Export "exp", Interp "interp", LdsDirect "ldsdir",
    }
}

named! {
    /// A further word, announced by a special value of the first source.
    Extension { Sdwa "sdwa", Dpp "dpp", Dpp8 "dpp8", }
}

named! {
    /// A part of an instruction. The operands come first.
    Field {
        Dst "dst",
        /// A lane mask that a compare or a carry writes.
        MaskDst "sdst",
        Src0 "src0", Src1 "src1", Src2 "src2",
        /// A constant that is always there, in the word after the instruction.
        Literal "lit",
        Imm "imm", Addr "addr", Data "data", Data1 "data1",
        /// The scalar base address or buffer descriptor.
        Base "base",
        ScalarOffset "soffset",
        Opcode "op",
        Neg "neg", Abs "abs", Sext "sext", NegHi "neg_hi", OpSel "op_sel", OpSelHi "op_sel_hi",
        Clamp "clamp", Omod "omod",
        DstSel "dst_sel", DstUnused "dst_unused", Src0Sel "src0_sel", Src1Sel "src1_sel",
        /// For each SDWA source, whether it is a scalar operand.
        ScalarSources "scalar",
        /// An SDWA compare writes the named registers and not VCC.
        NamedDst "sd",
        DppControl "dpp_ctrl", RowMask "row_mask", BankMask "bank_mask", BoundControl "bound_ctrl", FetchInactive "fi",
        Format "format", Idxen "idxen", Offen "offen", Offset "offset",
        /// The scalar memory offset is a number and not a register.
        OffsetIsImm "is_imm",
        HasScalarOffset "soe",
        /// A scratch access adds its vector address.
        HasAddr "sve",
        ScaleOffset "scale_offset",
        Gds "gds", Glc "glc", Slc "slc", Dlc "dlc", Scc "scc", Hint "th", Scope "scope", Nv "nv",
        Lds "lds", Tfe "tfe",
        /// The data and the destination are AGPRs.
        Acc "acc",
        /// For MFMA: how `A` is broadcast, from which block, and how the lanes of `B` are swizzled.
        Cbsz "cbsz", Abid "abid", Blgp "blgp",
        /// For MFMA: whether each of `A` and `B` is in AGPRs.
        AccFactors "acc_ab",
        /// For scaled WMMA: the formats of the scales of `A` and of `B`, at two bits each.
        ScaleFormats "scale_fmt",
        /// For a scaled product: which part of each of its two operands has the scales, at two bits each.
        ScaleSelect "scale_sel",
        /// The number of address words that follow an image instruction.
        ExtraWords "nsa",
    }
}

use Field::*;

impl Field {
    pub fn is_operand(self) -> bool {
        self < Opcode
    }

    /// Whether the field has a bit for each source.
    pub fn is_per_source(self) -> bool {
        matches!(self, Neg | Abs | Sext | NegHi | OpSel | OpSelHi)
    }
}

/// A field, its highest bit and its lowest. A field that is listed again continues with its higher bits.
pub type Piece = (Field, u8, u8);

/// The pieces of an encoding or an extension, in up to four lists so that generations can share them.
#[derive(Clone, Copy, Debug)]
pub struct Fields([&'static [Piece]; 4]);

impl Fields {
    pub fn pieces(self) -> impl Iterator<Item = Piece> {
        self.0.into_iter().flatten().copied()
    }

    fn spans(self, field: Field) -> impl Iterator<Item = (u8, u8)> {
        self.pieces().filter(move |piece| piece.0 == field).map(|(_, high, low)| (low, high - low + 1))
    }

    /// The number of bits in `field`, which is zero if there is no such field.
    pub fn width(self, field: Field) -> u8 {
        self.spans(field).map(|(_, width)| width).sum()
    }

    pub fn read(self, field: Field, bits: u128) -> u32 {
        let gather = |(value, at), (low, width)| (value | (bits >> low & ones(width)) << at, at + width);
        self.spans(field).fold((0, 0), gather).0 as u32
    }

    /// `bits` with `field` set to `value`.
    pub fn write(self, field: Field, value: u32, bits: u128) -> u128 {
        let scatter = |(bits, rest): (u128, u128), (low, width): (u8, u8)| {
            (bits & !(ones(width) << low) | (rest & ones(width)) << low, rest >> width)
        };
        self.spans(field).fold((bits, value.into()), scatter).0
    }
}

fn ones(width: u8) -> u128 {
    (1 << width) - 1
}

/// How to recognise an encoding, and where its fields are.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The bits of the first word that tell the encoding.
    pub mask: u32,
    pub pattern: u32,
    /// The length without a literal or an extension.
    pub words: u8,
    pub fields: Fields,
}

impl Layout {
    fn new(prefix: u32, length: u32, words: u8, fields: &'static [Piece]) -> Self {
        Self {
            mask: !0 << (32 - length),
            pattern: prefix << (32 - length),
            words,
            fields: Fields([fields, &[], &[], &[]]),
        }
    }

    pub fn matches(self, word: u32) -> bool {
        word & self.mask == self.pattern
    }

    fn and(mut self, more: &'static [Piece]) -> Self {
        let free = self.fields.0.iter().position(|list| list.is_empty()).expect("a layout has at most four lists");
        self.fields.0[free] = more;
        self
    }

    fn segment(self, segment: u32, at: u32) -> Self {
        Self { mask: self.mask | 3 << at, pattern: self.pattern | segment << at, ..self }
    }
}

impl Generation {
    /// The value of a global or scratch instruction's base that says that there is none.
    pub fn no_base(self) -> u32 {
        match self {
            Gfx8 | Gfx9 => 0x7f,
            Gfx10 => 0x7d,
            Gfx11 | Gfx12 => 0x7c,
        }
    }
}

/// MFMA has these in place of the packed instructions' modifiers.
#[rustfmt::skip]
pub const MFMA: Fields = Fields([
    &[(Dst, 7, 0), (Src0, 40, 32), (Src1, 49, 41), (Src2, 58, 50)],
    &[(Cbsz, 10, 8), (Abid, 14, 11), (Acc, 15, 15), (AccFactors, 60, 59), (Blgp, 63, 61)],
    &[],
    &[],
]);

/// The operands of an instruction that moves a tensor are the four groups of its descriptor.
pub const TENSOR: Fields = Fields([
    &[(Src0, 71, 64), (Src1, 79, 72), (Src2, 87, 80), (Data, 95, 88)],
    &[(Hint, 54, 52), (Scope, 51, 50), (Nv, 7, 7)],
    &[],
    &[],
]);

impl Encoding {
    /// The encoding of the instruction that starts with `word`.
    pub fn of(set: InstructionSet, word: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.layout(set).is_some_and(|layout| layout.matches(word)))
    }

    /// The layout, if `set` has this encoding.
    pub fn layout(self, set: InstructionSet) -> Option<Layout> {
        use Encoding::*;
        match self {
            Smem if set.has(Feature::ScaledOffsets) => {
                Some(self.scalar_layout(set.generation())?.and(&[(ScaleOffset, 56, 56)]))
            }
            Sop1 | Sopc | Sopp | Sopk | Sop2 | Smem => self.scalar_layout(set.generation()),
            Vop3p if set.has(Feature::WidePackedOpcodes) => {
                let usual = self.vector_layout(set.generation())?;
                Some(Layout { mask: 0xff << 24, ..usual }.and(&[(Opcode, 23, 23)]))
            }
            LongDualX | LongDualY => set.has(Feature::LongDuals).then(|| self.long_dual_layout()),
            Vop1 | Vopc | Vop2 | Vop3p | Vop3 | DualX | DualY => self.vector_layout(set.generation()),
            Ds => Some(ds_layout(set)),
            Flat => flat_layout(set, 0),
            Scratch => flat_layout(set, 1),
            Global => flat_layout(set, 2),
            Buffer => Some(buffer_layout(set)),
            TypedBuffer => typed_buffer_layout(set),
            Image | Sample | Export | Interp | LdsDirect => self.graphics_layout(set.generation()),
        }
    }

    /// Whether it is either half of a dual instruction.
    pub fn is_dual(self) -> bool {
        (Self::DualX..=Self::LongDualY).contains(&self)
    }

    /// For the first half of a dual instruction, the encoding of the second.
    pub fn second_half(self) -> Option<Self> {
        match self {
            Self::DualX => Some(Self::DualY),
            Self::LongDualX => Some(Self::LongDualY),
            _ => None,
        }
    }

    pub fn is_second_half(self) -> bool {
        matches!(self, Self::DualY | Self::LongDualY)
    }

    #[rustfmt::skip]
    fn long_dual_layout(self) -> Layout {
        Layout::new(0b11001111, 8, 3, match self {
            Self::LongDualX => &[(Opcode, 23, 18), (Dst, 71, 64), (Src0, 8, 0), (Src1, 55, 48), (Src2, 63, 56), (Neg, 43, 41)],
            _ => &[(Opcode, 17, 12), (Dst, 95, 88), (Src0, 40, 32), (Src1, 79, 72), (Src2, 87, 80), (Neg, 46, 44)],
        })
    }

    /// Whether only the mnemonic and the length are decoded.
    pub fn is_graphics(self) -> bool {
        self >= Self::Image
    }

    #[rustfmt::skip]
    fn scalar_layout(self, generation: Generation) -> Option<Layout> {
        const SMEM: &[Piece] = &[(Base, 5, 0), (Data, 12, 6), (ScalarOffset, 63, 57)];
        Some(match (self, generation) {
            (Self::Sop1, _) => Layout::new(0b101111101, 9, 1, &[(Opcode, 15, 8), (Dst, 22, 16), (Src0, 7, 0)]),
            (Self::Sopc, _) => Layout::new(0b101111110, 9, 1, &[(Opcode, 22, 16), (Src0, 7, 0), (Src1, 15, 8)]),
            (Self::Sopp, _) => Layout::new(0b101111111, 9, 1, &[(Opcode, 22, 16), (Imm, 15, 0)]),
            (Self::Sopk, _) => Layout::new(0b1011, 4, 1, &[(Opcode, 27, 23), (Dst, 22, 16), (Imm, 15, 0), (Literal, 63, 32)]),
            (Self::Sop2, _) => Layout::new(0b10, 2, 1, &[(Opcode, 29, 23), (Dst, 22, 16), (Src0, 7, 0), (Src1, 15, 8), (Literal, 63, 32)]),
            (Self::Smem, Gfx8) => Layout::new(0b110000, 6, 2, &[(Base, 5, 0), (Data, 12, 6), (ScalarOffset, 38, 32)])
                .and(&[(Opcode, 25, 18), (Offset, 51, 32), (Glc, 16, 16), (OffsetIsImm, 17, 17)]),
            (Self::Smem, Gfx9) => Layout::new(0b110000, 6, 2, SMEM)
                .and(&[(Opcode, 25, 18), (Offset, 52, 32), (HasScalarOffset, 14, 14), (Glc, 16, 16), (OffsetIsImm, 17, 17)]),
            (Self::Smem, Gfx10) => Layout::new(0b111101, 6, 2, SMEM).and(&[(Opcode, 25, 18), (Offset, 52, 32), (Glc, 16, 16), (Dlc, 14, 14)]),
            (Self::Smem, Gfx11) => Layout::new(0b111101, 6, 2, SMEM).and(&[(Opcode, 25, 18), (Offset, 52, 32), (Glc, 14, 14), (Dlc, 13, 13)]),
            (Self::Smem, Gfx12) => Layout::new(0b111101, 6, 2, SMEM)
                .and(&[(Opcode, 18, 13), (Offset, 55, 32), (Hint, 24, 23), (Scope, 22, 21), (Nv, 20, 20)]),
            _ => return None,
        })
    }

    #[rustfmt::skip]
    fn vector_layout(self, generation: Generation) -> Option<Layout> {
        const LONG: &[Piece] = &[(Dst, 7, 0), (Src0, 40, 32), (Src1, 49, 41), (Src2, 58, 50), (Neg, 63, 61), (Clamp, 15, 15)];
        const VOP3: &[Piece] = &[(Opcode, 25, 16), (MaskDst, 14, 8), (Abs, 10, 8), (OpSel, 14, 11), (Omod, 60, 59)];
        const VOP3P: &[Piece] = &[(Opcode, 22, 16), (NegHi, 10, 8), (OpSel, 13, 11), (OpSelHi, 60, 59), (OpSelHi, 14, 14)];
        Some(match (self, generation) {
            (Self::Vop1, _) => Layout::new(0b0111111, 7, 1, &[(Opcode, 16, 9), (Dst, 24, 17), (Src0, 8, 0)]),
            (Self::Vopc, _) => Layout::new(0b0111110, 7, 1, &[(Opcode, 24, 17), (Src0, 8, 0), (Src1, 16, 9)]),
            (Self::Vop2, _) => Layout::new(0, 1, 1, &[(Opcode, 30, 25), (Dst, 24, 17), (Src0, 8, 0), (Src1, 16, 9), (Literal, 63, 32)]),
            (Self::Vop3p, Gfx8) => return None,
            (Self::Vop3p, Gfx9) => Layout::new(0b110100111, 9, 2, LONG).and(VOP3P),
            (Self::Vop3p, _) => Layout::new(0b110011000, 9, 2, LONG).and(VOP3P),
            (Self::Vop3, Gfx8 | Gfx9) => Layout::new(0b110100, 6, 2, LONG).and(VOP3),
            (Self::Vop3, _) => Layout::new(0b110101, 6, 2, LONG).and(VOP3),
            (Self::DualX, Gfx11 | Gfx12) => Layout::new(0b110010, 6, 2, &[(Opcode, 25, 22), (Dst, 63, 56), (Src0, 8, 0), (Src1, 16, 9), (Literal, 95, 64)]),
            (Self::DualY, Gfx11 | Gfx12) => Layout::new(0b110010, 6, 2, &[(Opcode, 21, 17), (Dst, 55, 49), (Src0, 40, 32), (Src1, 48, 41), (Literal, 95, 64)]),
            _ => return None,
        })
    }

    #[rustfmt::skip]
    fn graphics_layout(self, generation: Generation) -> Option<Layout> {
        Some(match (self, generation) {
            (Self::Image, Gfx8 | Gfx9) => Layout::new(0b111100, 6, 2, &[(Opcode, 24, 18), (Opcode, 0, 0)]),
            (Self::Image, Gfx10) => Layout::new(0b111100, 6, 2, &[(Opcode, 24, 18), (Opcode, 0, 0), (ExtraWords, 2, 1)]),
            (Self::Image, Gfx11) => Layout::new(0b111100, 6, 2, &[(Opcode, 25, 18), (ExtraWords, 0, 0)]),
            (Self::Image, Gfx12) => Layout::new(0b110100, 6, 3, &[(Opcode, 21, 14)]),
            (Self::Sample, Gfx12) => Layout::new(0b111001, 6, 3, &[(Opcode, 21, 14)]),
            (Self::Export, Gfx8 | Gfx9) => Layout::new(0b110001, 6, 2, &[]),
            (Self::Export, _) => Layout::new(0b111110, 6, 2, &[]),
            (Self::Interp, Gfx8 | Gfx9) => Layout::new(0b110101, 6, 1, &[(Opcode, 17, 16)]),
            (Self::Interp, Gfx10) => Layout::new(0b110010, 6, 1, &[(Opcode, 17, 16)]),
            (Self::Interp, _) => Layout::new(0b11001101, 8, 2, &[(Opcode, 22, 16)]),
            (Self::LdsDirect, Gfx11 | Gfx12) => Layout::new(0b11001110, 8, 1, &[(Opcode, 21, 20)]),
            _ => return None,
        })
    }
}

#[rustfmt::skip]
fn ds_layout(set: InstructionSet) -> Layout {
    let common = Layout::new(0b110110, 6, 2, &[(Offset, 15, 0), (Addr, 39, 32), (Data, 47, 40), (Data1, 55, 48), (Dst, 63, 56)]);
    match set.generation() {
        Gfx8 | Gfx9 => common.and(&[(Opcode, 24, 17), (Gds, 16, 16)]).and(if set.has(Feature::UnifiedRegisters) { &[(Acc, 25, 25)] } else { &[] }),
        _ => common.and(&[(Opcode, 25, 18), (Gds, 17, 17)]),
    }
}

#[rustfmt::skip]
fn flat_layout(set: InstructionSet, segment: u32) -> Option<Layout> {
    let common = Layout::new(0b110111, 6, 2, &[(Opcode, 24, 18), (Addr, 39, 32), (Data, 47, 40), (Base, 54, 48), (Dst, 63, 56)]);
    Some(match set.generation() {
        Gfx8 if segment != 0 => return None,
        Gfx8 => Layout::new(0b110111, 6, 2, &[(Opcode, 24, 18), (Addr, 39, 32), (Data, 47, 40), (Dst, 63, 56), (Glc, 16, 16), (Slc, 17, 17)]),
        Gfx9 => common.segment(segment, 14)
            .and(&[(Offset, 12, 0), (Glc, 16, 16), (Slc, 17, 17)])
            .and(if set.has(Feature::ArchitectedScratch) { &[(HasAddr, 13, 13)] } else { &[(Lds, 13, 13)] })
            .and(if set.has(Feature::UnifiedRegisters) { &[(Scc, 25, 25), (Acc, 55, 55)] } else { &[] }),
        Gfx10 => common.segment(segment, 14).and(&[(Offset, 11, 0), (Glc, 16, 16), (Slc, 17, 17), (Dlc, 12, 12), (Lds, 13, 13)]),
        Gfx11 => common.segment(segment, 16).and(&[(Offset, 12, 0), (Glc, 14, 14), (Slc, 15, 15), (Dlc, 13, 13), (HasAddr, 55, 55)]),
        Gfx12 => Layout::new(0b11101100 | segment, 8, 3, &[(Opcode, 21, 14), (Base, 6, 0), (Dst, 39, 32), (Data, 62, 55), (Addr, 71, 64)])
            .and(&[(Offset, 95, 72), (Hint, 54, 52), (Scope, 51, 50), (Nv, 7, 7), (HasAddr, 49, 49)])
            .and(if set.has(Feature::ScaledOffsets) { &[(ScaleOffset, 48, 48)] } else { &[] }),
    })
}

const BUFFER: &[Piece] =
    &[(Offset, 11, 0), (Addr, 39, 32), (Data, 47, 40), (Base, 52, 48), (ScalarOffset, 63, 56), (Glc, 14, 14)];

/// Before gfx11, the top bit of the descriptor's byte has one of two meanings.
fn acc_or_tfe(set: InstructionSet) -> &'static [Piece] {
    if set.has(Feature::UnifiedRegisters) { &[(Acc, 55, 55)] } else { &[(Tfe, 55, 55)] }
}

#[rustfmt::skip]
fn buffer_layout(set: InstructionSet) -> Layout {
    let common = Layout::new(0b111000, 6, 2, BUFFER);
    match set.generation() {
        Gfx8 | Gfx9 => common.and(&[(Opcode, 24, 18), (Offen, 12, 12), (Idxen, 13, 13), (Scc, 15, 15), (Lds, 16, 16), (Slc, 17, 17)]).and(acc_or_tfe(set)),
        Gfx10 => common.and(&[(Opcode, 25, 18), (Offen, 12, 12), (Idxen, 13, 13), (Dlc, 15, 15), (Lds, 16, 16), (Slc, 54, 54), (Tfe, 55, 55)]),
        Gfx11 => common.and(&[(Opcode, 25, 18), (Slc, 12, 12), (Dlc, 13, 13), (Tfe, 53, 53), (Offen, 54, 54), (Idxen, 55, 55)]),
        Gfx12 => Layout::new(0b110001, 6, 3, &[(Opcode, 21, 14), (ScalarOffset, 6, 0), (Data, 39, 32), (Base, 47, 43), (Addr, 71, 64)])
            .and(&[(Offset, 95, 72), (Format, 61, 55), (Offen, 62, 62), (Idxen, 63, 63), (Hint, 54, 52), (Scope, 51, 50), (Nv, 7, 7), (Tfe, 22, 22)]),
    }
}

#[rustfmt::skip]
fn typed_buffer_layout(set: InstructionSet) -> Option<Layout> {
    let common = Layout::new(0b111010, 6, 2, BUFFER);
    Some(match set.generation() {
        Gfx8 | Gfx9 => common.and(&[(Opcode, 18, 15), (Format, 25, 19), (Offen, 12, 12), (Idxen, 13, 13), (Scc, 53, 53), (Slc, 54, 54)]).and(acc_or_tfe(set)),
        Gfx10 => common.and(&[(Opcode, 18, 16), (Opcode, 53, 53), (Format, 25, 19), (Offen, 12, 12), (Idxen, 13, 13), (Dlc, 15, 15), (Slc, 54, 54)]),
        Gfx11 => common.and(&[(Opcode, 18, 15), (Format, 25, 19), (Slc, 12, 12), (Dlc, 13, 13), (Offen, 54, 54), (Idxen, 55, 55)]),
        Gfx12 => return None,
    })
}

impl Extension {
    /// The extension that this value of the first source announces.
    pub fn announced_by(src0: u32) -> Option<Self> {
        match src0 {
            0xf9 => Some(Self::Sdwa),
            0xfa => Some(Self::Dpp),
            0xe9 | 0xea => Some(Self::Dpp8),
            _ => None,
        }
    }

    /// The fields of the extension's word, which take the place of the instruction's own.
    #[rustfmt::skip]
    pub fn fields(self, set: InstructionSet, encoding: Encoding) -> Fields {
        const SDWA: &[Piece] = &[
            (Src0Sel, 18, 16), (Sext, 19, 19), (Neg, 20, 20), (Abs, 21, 21), (ScalarSources, 23, 23),
            (Src1Sel, 26, 24), (Sext, 27, 27), (Neg, 28, 28), (Abs, 29, 29), (ScalarSources, 31, 31),
        ];
        const DPP: &[Piece] = &[(DppControl, 16, 8), (FetchInactive, 18, 18), (BoundControl, 19, 19), (BankMask, 27, 24), (RowMask, 31, 28)];
        let [first, second]: [&[Piece]; 2] = match (self, encoding) {
            (Self::Sdwa, Encoding::Vopc) if !set.has(Feature::NarrowSdwa) => [SDWA, &[(MaskDst, 14, 8), (NamedDst, 15, 15)]],
            (Self::Sdwa, _) => [SDWA, &[(DstSel, 10, 8), (DstUnused, 12, 11), (Clamp, 13, 13), (Omod, 15, 14)]],
            (Self::Dpp, Encoding::Vop3 | Encoding::Vop3p) => [DPP, &[]],
            (Self::Dpp, _) => [DPP, &[(Neg, 20, 20), (Abs, 21, 21), (Neg, 22, 22), (Abs, 23, 23)]],
            (Self::Dpp8, _) => [&[(DppControl, 31, 8)], &[]],
        };
        Fields([&[(Src0, 7, 0)], first, second, &[]])
    }
}
