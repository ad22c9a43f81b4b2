//! A decoded instruction.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::table::Row;
use crate::{Encoding, Extension, Field, Generation, Target};

/// What one address holds: an instruction, or the two halves of a dual one.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub first: Inst,
    pub second: Option<Box<Inst>>,
    pub bytes: u8,
}

impl Decoded {
    pub fn parts(&self) -> impl Iterator<Item = &Inst> {
        std::iter::once(&self.first).chain(self.second.as_deref())
    }

    /// With the VGPRs that it names when `s_set_vgpr_msb` has chosen `banks`: two bits for each of three sources, and
    /// then for the destination.
    pub fn in_banks(&self, banks: u8) -> Cow<'_, Self> {
        if banks == 0 {
            return Cow::Borrowed(self);
        }
        let mut moved = self.clone();
        for inst in std::iter::once(&mut moved.first).chain(moved.second.as_deref_mut()) {
            for index in 0..inst.operands.len() {
                let slot = inst.bank_slot(inst.operands[index].field);
                if let (Place::Vector(number), Some(slot)) = (&mut inst.operands[index].place, slot) {
                    *number += u16::from(banks >> (2 * slot) & 3) << 8;
                }
            }
        }
        Cow::Owned(moved)
    }
}

/// One operation with its operands and modifiers.
#[derive(Clone, Debug)]
pub struct Inst {
    pub target: Target,
    pub encoding: Encoding,
    pub extension: Option<Extension>,
    pub row: Row<'static>,
    /// In the order of the assembly text.
    pub operands: SmallVec<[Operand; 5]>,
    pub(crate) values: [u32; Field::ALL.len()],
}

impl Inst {
    pub fn mnemonic(&self) -> &'static str {
        self.row.mnemonic
    }

    /// The value of a modifier, which is zero if the instruction lacks it.
    pub fn get(&self, field: Field) -> u32 {
        self.values[field as usize]
    }

    pub fn is_set(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// The bit of a per-source modifier for source `index`.
    pub fn bit(&self, field: Field, index: usize) -> bool {
        self.get(field) >> index & 1 != 0
    }

    /// The constant that a memory instruction adds to its address.
    pub fn offset(&self) -> i32 {
        self.get(Field::Offset) as i32
    }

    /// Whether an atomic is asked for the old value.
    pub fn returns(&self) -> bool {
        self.is_set(Field::Glc) || self.bit(Field::Hint, 0)
    }

    /// The operand in `field`, unless there is none or it is turned off.
    pub fn operand(&self, field: Field) -> Option<Operand> {
        self.operands.iter().copied().find(|operand| operand.field == field && operand.place != Place::Off)
    }

    /// Which pair of bits picks the bank of the operand in `field`, as LLVM's `getVGPRLoweringOperandTables` has it.
    fn bank_slot(&self, field: Field) -> Option<u8> {
        Some(match (field, self.encoding) {
            // The scales of a product are always in the first bank.
            (Field::Data | Field::Data1, Encoding::Vop3p) => return None,
            (Field::Data, Encoding::Buffer | Encoding::TypedBuffer) | (Field::Dst, _) => 3,
            (Field::Src1, _) if self.mnemonic().contains("_fmamk_") => 2,
            (Field::Src0 | Field::Addr, _) => 0,
            (Field::Src1 | Field::Data, _) => 1,
            _ => 2,
        })
    }

    /// The inputs of an ALU instruction.
    pub fn sources(&self) -> impl Iterator<Item = Operand> {
        self.operands.iter().copied().filter(|operand| (Field::Src0..=Field::Imm).contains(&operand.field))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub field: Field,
    pub place: Place,
    pub dwords: u8,
    /// Which half of a VGPR is named, where the text has `.l` (0) or `.h` (1).
    pub half: Option<u8>,
}

/// A register, the first of several, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An SGPR, or one of the registers in [`scalar`].
    Scalar(u8),
    Vector(u16),
    Acc(u16),
    /// An inline integer.
    Int(i8),
    /// An inline float: an index into 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/2π.
    Float(u8),
    Literal(u32),
    WideLiteral(u64),
    /// A number in a field of its own.
    Imm(u32),
    /// One of the read-only sources in [`scalar`].
    Special(u8),
    Off,
}

/// The numbers of the named scalar operands. M0 and NULL have these in every generation, once decoded.
pub mod scalar {
    /// With [`Feature::NamedHighSgprs`](crate::Feature).
    pub const FLAT_SCRATCH: u8 = 102;
    /// With [`Feature::NamedHighSgprs`](crate::Feature).
    pub const XNACK_MASK: u8 = 104;
    pub const VCC: u8 = 106;
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 124;
    pub const NULL: u8 = 125;
    pub const EXEC: u8 = 126;

    pub const FLAT_SCRATCH_BASE_LO: u8 = 230;
    pub const FLAT_SCRATCH_BASE_HI: u8 = 231;
    pub const SHARED_BASE: u8 = 235;
    pub const SHARED_LIMIT: u8 = 236;
    pub const PRIVATE_BASE: u8 = 237;
    pub const PRIVATE_LIMIT: u8 = 238;
    pub const POPS_EXITING_WAVE_ID: u8 = 239;
    pub const VCCZ: u8 = 251;
    pub const EXECZ: u8 = 252;
    pub const SCC: u8 = 253;
    pub const LDS_DIRECT: u8 = 254;
}

/// The three counts in the operand of `s_waitcnt`. A count with all its bits set waits for nothing, and is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waitcnt {
    pub vm: Option<u32>,
    pub exp: Option<u32>,
    pub lgkm: Option<u32>,
}

impl Waitcnt {
    pub fn unpack(generation: Generation, imm: u32) -> Self {
        let count = |value: u32, most: u32| Some(value & most).filter(|&count| count != most);
        let split_vm = imm & 15 | imm >> 14 << 4;
        match generation {
            Generation::Gfx8 => Self { vm: count(imm, 15), exp: count(imm >> 4, 7), lgkm: count(imm >> 8, 15) },
            Generation::Gfx9 => Self { vm: count(split_vm, 63), exp: count(imm >> 4, 7), lgkm: count(imm >> 8, 15) },
            Generation::Gfx10 => Self { vm: count(split_vm, 63), exp: count(imm >> 4, 7), lgkm: count(imm >> 8, 63) },
            Generation::Gfx11 | Generation::Gfx12 => {
                Self { vm: count(imm >> 10, 63), exp: count(imm, 7), lgkm: count(imm >> 4, 63) }
            }
        }
    }
}
