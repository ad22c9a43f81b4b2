//! From bytes to an instruction.

use smallvec::SmallVec;

use crate::layout::{Fields, Layout, MFMA, TENSOR};
use crate::matrix::Matrix;
use crate::table::{Class, Row, Shape, Trait};
use crate::{Decoded, Encoding, Extension, Feature, Field, Inst, Operand, Place, Target, scalar};

/// Why some bytes are not an instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("an instruction that runs past the end of the code")]
    Truncated,
    #[error("the unknown instruction {0:#010x}")]
    Unknown(u32),
    #[error("{mnemonic} with the reserved bits {bits:#x} set")]
    ReservedBits { mnemonic: &'static str, bits: u128 },
    #[error("{mnemonic} with the illegal value {value} in its {} field", field.name())]
    IllegalValue { mnemonic: &'static str, field: Field, value: u32 },
}

/// Decodes the instruction at the start of `code`.
pub fn decode(target: Target, code: &[u8]) -> Result<Decoded, DecodeError> {
    let mut padded = [0; 16];
    let available = code.len().min(16);
    padded[..available].copy_from_slice(&code[..available]);
    if available < 4 {
        return Err(DecodeError::Truncated);
    }
    let bits = u128::from_le_bytes(padded);
    let encoding = Encoding::of(target.set, bits as u32).ok_or(DecodeError::Unknown(bits as u32))?;
    let (first, mut words) = Decoder::new(target, encoding, bits)?.finish()?;
    if first.mnemonic().contains("_ld_scale")
        && let Some(scaled) = scaled_product(&first, bits).filter(|_| available == 16)
    {
        return Ok(Decoded { first: scaled, second: None, bytes: 16 });
    }
    let mut second = None;
    if let Some(encoding) = encoding.second_half() {
        let (inst, its_words) = Decoder::new(target, encoding, bits)?.finish()?;
        words = words.max(its_words);
        second = Some(Box::new(inst));
    }
    if usize::from(words) * 4 > code.len() {
        return Err(DecodeError::Truncated);
    }
    Ok(Decoded { first, second, bytes: words * 4 })
}

/// A product with the prefix that loads its scales, which become its operands `Data` and `Data1`.
fn scaled_product(prefix: &Inst, bits: u128) -> Option<Inst> {
    let (target, dwords) = (prefix.target, if prefix.mnemonic().ends_with("b64") { 2 } else { 1 });
    Encoding::of(target.set, (bits >> 64) as u32).filter(|&encoding| encoding == Encoding::Vop3p)?;
    let (mut inst, _) = Decoder::new(target, Encoding::Vop3p, bits >> 64).and_then(Decoder::finish).ok()?;
    Matrix::of(&inst).filter(|matrix| matrix.may_be_scaled())?;
    let mut prefix = Decoder::new(target, Encoding::Vop3p, bits).ok()?;
    let fields = prefix.layout.fields;
    for (from, field) in [(Field::Src0, Field::Data), (Field::Src1, Field::Data1)] {
        let place = prefix.source(from, fields.read(from, bits)).ok()?;
        inst.operands.push(Operand { field, place, dwords, half: None });
    }
    let [low, high, formats_a, formats_b] =
        [Field::OpSel, Field::OpSelHi, Field::Neg, Field::NegHi].map(|field| fields.read(field, bits));
    if target.has(Feature::DeepWmma) {
        inst.values[Field::ScaleSelect as usize] = low & 1 | (high & 1) << 2;
        inst.values[Field::ScaleFormats as usize] = formats_a & 3 | (formats_b & 3) << 2;
    } else {
        inst.values[Field::ScaleSelect as usize] = low & 1 | (high & 1) << 1 | (low & 2) << 1 | (high & 2) << 2;
    }
    Some(inst)
}

/// The base of [`Feature::ScratchWithNoAddress`].
const NO_ADDRESS: u32 = 0x7f;

struct Decoder {
    inst: Inst,
    layout: Layout,
    bits: u128,
    /// The length so far.
    words: u8,
}

impl Decoder {
    fn new(target: Target, encoding: Encoding, bits: u128) -> Result<Self, DecodeError> {
        let unknown = DecodeError::Unknown(bits as u32);
        let layout = encoding.layout(target.set).ok_or(unknown.clone())?;
        let row = Row::find(target.set, encoding, layout.fields.read(Field::Opcode, bits)).ok_or(unknown)?;
        let values = [0; Field::ALL.len()];
        let inst = Inst { target, encoding, extension: None, row, operands: SmallVec::new(), values };
        Ok(Self { inst, layout, bits, words: layout.words })
    }

    fn finish(mut self) -> Result<(Inst, u8), DecodeError> {
        if self.inst.row.has(Trait::Opaque) {
            if let Some(matrix) = Matrix::from_mnemonic(self.inst.mnemonic()) {
                self.read_matrix(matrix)?;
            } else if self.inst.encoding == Encoding::Image && self.has(Feature::Tensors) {
                self.read_tensor()?;
            }
            return Ok((self.inst, self.words + self.layout.fields.read(Field::ExtraWords, self.bits) as u8));
        }
        self.read_fields()?;
        self.read_extension()?;
        self.extend_offset();
        for shape in self.inst.row.operands.clone() {
            let operand = self.operand(shape)?;
            self.inst.operands.extend(operand);
        }
        Ok((self.inst, self.words))
    }

    fn has(&self, feature: Feature) -> bool {
        self.inst.target.has(feature)
    }

    fn set(&mut self, field: Field, value: u32) {
        self.inst.values[field as usize] = value;
    }

    fn illegal(&self, field: Field) -> DecodeError {
        DecodeError::IllegalValue { mnemonic: self.inst.mnemonic(), field, value: self.inst.get(field) }
    }

    /// Reads the fields that the row uses. Any other bit must be clear, but for those of an absent operand, which
    /// assemblers fill in different ways.
    fn read_fields(&mut self) -> Result<(), DecodeError> {
        let (fields, encoding) = (self.layout.fields, self.inst.encoding);
        let mut unread = self.bits & !u128::from(self.layout.mask) & ((1 << (32 * self.words)) - 1);
        for (field, ..) in fields.pieces() {
            let is_used = self.inst.row.operands.iter().any(|shape| shape.field == field);
            let allowed = match field {
                Field::MaskDst if !is_used => 0,
                Field::Opcode | Field::OpSelHi | Field::Format => u32::MAX,
                _ if field.is_operand() => u32::MAX,
                _ => self.inst.row.allowed(field),
            };
            self.set(field, fields.read(field, self.bits) & allowed);
            // LLVM sets these on gfx90a too, where its assembler has no words for them.
            let is_ignored = matches!(field, Field::Glc | Field::Scc) && self.inst.mnemonic() == "buffer_wbl2";
            unread &= !fields.write(field, if is_ignored { u32::MAX } else { allowed }, 0);
        }
        if unread == 0 || encoding.is_dual() {
            return Ok(());
        }
        Err(DecodeError::ReservedBits { mnemonic: self.inst.mnemonic(), bits: unread })
    }

    fn read_matrix(&mut self, named: Matrix) -> Result<(), DecodeError> {
        let (fields, target) = (if named.is_mfma { MFMA } else { self.layout.fields }, self.inst.target);
        fields.pieces().for_each(|(field, ..)| self.set(field, fields.read(field, self.bits)));
        let matrix = Matrix::of(&self.inst).ok_or_else(|| self.illegal(Field::Cbsz))?;
        // Before the two files were one, results could only be in AGPRs.
        let in_agprs = named.is_mfma && (self.inst.is_set(Field::Acc) || !self.has(Feature::UnifiedRegisters));
        let factor = |which| (matrix.factor_dwords(which, target), self.inst.bit(Field::AccFactors, which));
        let third = if matrix.is_sparse {
            (matrix.index_dwords(target), false)
        } else {
            (matrix.addend_dwords(target), in_agprs)
        };
        let destination = if matrix.is_sparse { matrix.addend_dwords(target) } else { matrix.result_dwords(target) };
        let shapes = [(destination, in_agprs), factor(0), factor(1), third];
        for (field, (dwords, is_acc)) in [Field::Dst, Field::Src0, Field::Src1, Field::Src2].into_iter().zip(shapes) {
            let place =
                match self.source(Field::Src0, self.inst.get(field) + if field == Field::Dst { 256 } else { 0 })? {
                    Place::Vector(number) if is_acc => Place::Acc(number),
                    place => place,
                };
            let operand = Operand { field, place, dwords: dwords as u8, half: None };
            if !self.fits(operand) {
                return Err(self.illegal(field));
            }
            self.inst.operands.push(operand);
        }
        Ok(())
    }

    fn read_tensor(&mut self) -> Result<(), DecodeError> {
        TENSOR.pieces().for_each(|(field, ..)| self.set(field, TENSOR.read(field, self.bits)));
        for (field, dwords) in [(Field::Src0, 4), (Field::Src1, 8), (Field::Src2, 4), (Field::Data, 4)] {
            let operand = Operand { field, place: self.source(Field::Dst, self.inst.get(field))?, dwords, half: None };
            if !self.fits(operand) {
                return Err(self.illegal(field));
            }
            self.inst.operands.push(operand);
        }
        Ok(())
    }

    fn read_extension(&mut self) -> Result<(), DecodeError> {
        let src0 = self.inst.get(Field::Src0);
        let Some(extension) = Extension::announced_by(src0).filter(|it| self.inst.row.extensions.contains(it)) else {
            return Ok(());
        };
        let word = u128::from((self.bits >> (32 * self.words)) as u32);
        let fields = extension.fields(self.inst.target.set, self.inst.encoding);
        let mut unread = word;
        for (field, ..) in fields.pieces() {
            self.set(field, fields.read(field, word));
            unread = fields.write(field, 0, unread);
        }
        if unread != 0 {
            let bits = unread << (32 * self.words);
            return Err(DecodeError::ReservedBits { mnemonic: self.inst.mnemonic(), bits });
        }
        self.words += 1;
        self.inst.extension = Some(extension);
        if !self.inst.bit(Field::ScalarSources, 0) {
            self.set(Field::Src0, self.inst.get(Field::Src0) + 256);
        }
        if extension == Extension::Dpp8 {
            self.set(Field::FetchInactive, u32::from(src0 == 0xea));
        }
        self.check_extension(extension)
    }

    fn check_extension(&self, extension: Extension) -> Result<(), DecodeError> {
        let is_legal = |field: Field| match (field, self.inst.get(field)) {
            (Field::DstSel | Field::Src0Sel | Field::Src1Sel, select) => select < 7,
            (Field::DstUnused, unused) => unused < 3,
            (Field::ScalarSources | Field::Omod, 1..) => !self.has(Feature::NarrowSdwa),
            (Field::FetchInactive, 1) => self.has(Feature::DppFetchInactive),
            (Field::DppControl, control) if extension == Extension::Dpp => match control {
                0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
                0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => self.has(Feature::DppAcrossRows),
                0x150..=0x15f => self.has(Feature::DppRowShare),
                0x160..=0x16f => self.has(Feature::DppFetchInactive),
                _ => false,
            },
            _ => true,
        };
        let mut fields = extension.fields(self.inst.target.set, self.inst.encoding).pieces().map(|piece| piece.0);
        fields.find(|&field| !is_legal(field)).map_or(Ok(()), |field| Err(self.illegal(field)))
    }

    /// Gives signed offsets their sign.
    fn extend_offset(&mut self) {
        let is_signed = match self.inst.encoding {
            Encoding::Global | Encoding::Scratch => true,
            Encoding::Smem => !self.has(Feature::UnsignedScalarOffsets),
            _ => self.has(Feature::SignedOffsets) && self.inst.encoding != Encoding::Ds,
        };
        let width = self.layout.fields.width(Field::Offset);
        if is_signed && width != 0 {
            self.set(Field::Offset, (self.inst.offset() << (32 - width) >> (32 - width)) as u32);
        }
    }

    fn operand(&mut self, shape: Shape) -> Result<Option<Operand>, DecodeError> {
        let Shape { field, class, mut dwords } = shape;
        let (fields, mut code): (Fields, _) = (self.layout.fields, self.inst.get(field));
        if matches!(class, Class::Mask | Class::Vcc) {
            dwords = 1 + u8::from(self.inst.target.wave64);
        }
        let is_loaded_data = field == Field::Dst || field == Field::Data;
        if is_loaded_data && self.inst.is_set(Field::Lds)
            || field == Field::Dst && self.inst.row.has(Trait::MayReturn) && !self.inst.returns()
        {
            return Ok(None);
        }
        match (field, self.inst.encoding) {
            (Field::Literal, _) if self.inst.mnemonic().ends_with("_f64") => dwords = 2,
            (Field::Addr, _) => dwords = self.address_dwords(),
            (Field::Base, Encoding::Smem) => code *= 2,
            (Field::Base, Encoding::Buffer | Encoding::TypedBuffer) => code *= 4,
            (Field::Base, _) if self.base_is_off() => dwords = 0,
            (Field::Data, _) => dwords += u8::from(self.inst.is_set(Field::Tfe)),
            // The two destinations of a dual instruction are in different banks.
            (Field::Dst, Encoding::DualY) => code = code << 1 | !(self.bits >> 56) as u32 & 1,
            // A transposing load spreads the same elements over twice the lanes.
            (Field::Dst, Encoding::Global) if self.inst.target.wave64 && self.inst.mnemonic().contains("_tr_") => {
                dwords /= 2
            }
            (Field::ScalarOffset, Encoding::Smem) => code = self.scalar_memory_offset(),
            _ => {}
        }
        let is_wide = fields.width(field) == 9;
        let place = match class {
            _ if dwords == 0 => Place::Off,
            _ if field == Field::Literal => self.literal(dwords == 2)?,
            Class::Decimal | Class::Hex => Place::Imm(code),
            Class::Vcc if !(field == Field::MaskDst && self.inst.is_set(Field::NamedDst)) => Place::Scalar(scalar::VCC),
            Class::Acc if !is_wide || code >= 256 => Place::Acc(code as u16 & 255),
            // The global wave sync instructions have their data in the address field.
            Class::Vector if self.inst.is_set(Field::Acc) && (field != Field::Addr || self.inst.is_set(Field::Gds)) => {
                Place::Acc(code as u16 & 255)
            }
            Class::Vector | Class::Half
                if !(is_wide || field == Field::Src1 && self.inst.bit(Field::ScalarSources, 1)) =>
            {
                Place::Vector(code as u16 & 255)
            }
            _ => self.source(field, code)?,
        };
        let mut operand = Operand { field, place, dwords, half: None };
        if class == Class::Half {
            self.pick_half(&mut operand);
        }
        if class == Class::Mask && field == Field::Dst {
            operand.field = Field::MaskDst;
        }
        if !self.fits(operand) {
            return Err(self.illegal(field));
        }
        Ok(Some(operand))
    }

    /// Decodes the operand numbering that all sources share.
    fn source(&mut self, field: Field, code: u32) -> Result<Place, DecodeError> {
        let is_destination = matches!(field, Field::Dst | Field::MaskDst);
        Ok(match code {
            124 | 125 if self.has(Feature::NullBeforeM0) => Place::Scalar(code as u8 ^ 1),
            0..=127 => Place::Scalar(code as u8),
            _ if is_destination => return Err(self.illegal(field)),
            128..=192 => Place::Int((code - 128) as i8),
            193..=208 => Place::Int((192 - code as i32) as i8),
            240..=248 => Place::Float((code - 240) as u8),
            235..=239 if self.has(Feature::ApertureOperands) => Place::Special(code as u8),
            230 | 231 if self.has(Feature::LanesInFlatScratch) => Place::Special(code as u8),
            254 if self.has(Feature::WideLiterals) => self.literal(true)?,
            251..=254 => Place::Special(code as u8),
            255 => self.literal(false)?,
            256.. => Place::Vector(code as u16 & 255),
            _ => return Err(self.illegal(field)),
        })
    }

    fn literal(&mut self, is_wide: bool) -> Result<Place, DecodeError> {
        let has_room = match self.inst.encoding {
            _ if self.layout.words + 1 + u8::from(is_wide) > 3 => false,
            Encoding::Vop3 | Encoding::Vop3p => self.has(Feature::LongLiterals),
            encoding => encoding != Encoding::Smem && encoding < Encoding::Ds,
        };
        if !has_room || self.inst.extension.is_some() {
            return Err(DecodeError::IllegalValue {
                mnemonic: self.inst.mnemonic(),
                field: Field::Literal,
                value: 255,
            });
        }
        self.words = self.words.max(self.layout.words + 1 + u8::from(is_wide));
        let bits = self.bits >> (32 * self.layout.words);
        Ok(if is_wide { Place::WideLiteral(bits as u64) } else { Place::Literal(bits as u32) })
    }

    /// The long encoding picks a half with `op_sel`, and the short ones with the top bit of the register's number.
    fn pick_half(&self, operand: &mut Operand) {
        let Place::Vector(number) = operand.place else { return };
        if matches!(self.inst.encoding, Encoding::Vop3 | Encoding::Vop3p) {
            let index = if operand.field == Field::Dst { 3 } else { operand.field as usize - Field::Src0 as usize };
            operand.half = Some(self.inst.bit(Field::OpSel, index).into());
        } else {
            (operand.place, operand.half) = (Place::Vector(number & 127), Some((number >> 7) as u8));
        }
    }

    /// Whether a tuple of registers is aligned, and lies within its file.
    fn fits(&self, Operand { place, dwords, .. }: Operand) -> bool {
        let end = |first: u8| u32::from(first) + u32::from(dwords);
        match place {
            Place::Scalar(scalar::NULL) => true,
            Place::Scalar(first) => {
                let limit = match first {
                    ..scalar::VCC => scalar::VCC,
                    scalar::VCC..scalar::TTMP => scalar::TTMP,
                    scalar::TTMP..scalar::M0 => scalar::M0,
                    scalar::M0 => scalar::NULL,
                    _ => 128,
                };
                first % dwords.next_power_of_two().min(4) == 0 && end(first) <= limit.into()
            }
            Place::Vector(first) | Place::Acc(first) => {
                first + u16::from(dwords) <= self.inst.target.set.vgprs()
                    && (dwords == 1 || first % 2 == 0 || !self.has(Feature::AlignedTuples))
            }
            _ => true,
        }
    }

    fn base_is_off(&self) -> bool {
        let base = self.inst.get(Field::Base);
        base == self.inst.target.generation().no_base() || base == NO_ADDRESS && self.has(Feature::ScratchWithNoAddress)
    }

    fn address_dwords(&self) -> u8 {
        let inst = &self.inst;
        match inst.encoding {
            Encoding::Flat if !self.has(Feature::ScaledOffsets) => 2,
            Encoding::Flat | Encoding::Global => 1 + u8::from(self.base_is_off()),
            Encoding::Scratch if self.has(Feature::ArchitectedScratch) => inst.is_set(Field::HasAddr).into(),
            Encoding::Scratch if self.has(Feature::ScratchWithNoAddress) && inst.get(Field::Base) == NO_ADDRESS => 0,
            Encoding::Scratch => self.base_is_off().into(),
            Encoding::Buffer | Encoding::TypedBuffer => (inst.get(Field::Offen) + inst.get(Field::Idxen)) as u8,
            _ => 1,
        }
    }

    /// Restates gfx9's three ways to give a scalar memory offset as a register, or NULL, and a constant.
    fn scalar_memory_offset(&mut self) -> u32 {
        let (register, offset) = (self.inst.get(Field::ScalarOffset), self.inst.get(Field::Offset));
        if !self.has(Feature::ScalarOffsetModes) {
            return register;
        }
        if !self.inst.is_set(Field::OffsetIsImm) {
            self.set(Field::Offset, 0);
        }
        match (self.inst.is_set(Field::HasScalarOffset), self.inst.is_set(Field::OffsetIsImm)) {
            (true, _) => register,
            (false, true) => scalar::NULL.into(),
            (false, false) => offset & 0x7f,
        }
    }
}
