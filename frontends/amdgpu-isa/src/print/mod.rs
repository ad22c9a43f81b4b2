//! Instructions as text, in LLVM's syntax.

use std::fmt::{self, Display, Formatter};

mod matrix;

use crate::matrix::Matrix;
use crate::table::{Class, Trait};
use crate::{
    Decoded, Encoding, Extension, Feature, Field, Generation, Inst, InstructionSet, Operand, Place, Waitcnt, scalar,
};

impl Display for Decoded {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.first.fmt(f)?;
        self.second.iter().try_for_each(|second| write!(f, " :: {second}"))
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(matrix) = Matrix::of(self) {
            return self.matrix_text(f, matrix);
        }
        write!(f, "{}{}", self.mnemonic(), self.suffix())?;
        if self.row.has(Trait::Opaque) && self.operands.is_empty() {
            return f.write_str(" ...");
        }
        for (index, operand) in self.operands.iter().enumerate() {
            let text = self.operand_text(*operand);
            if !text.is_empty() {
                write!(f, "{} {text}", if index == 0 { "" } else { "," })?;
            }
        }
        match self.encoding {
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc | Encoding::Vop3 | Encoding::Vop3p => {
                self.alu_modifiers(f)
            }
            _ if self.mnemonic() == "v_dual_bitop2_b32" => write!(f, " bitop3:{:#x}", self.get(Field::Src2)),
            _ => self.memory_modifiers(f),
        }
    }
}

impl Inst {
    fn suffix(&self) -> &'static str {
        let is_long = matches!(self.encoding, Encoding::Vop3 | Encoding::Vop3p);
        let is_compare = self.encoding == Encoding::Vopc;
        match self.extension {
            Some(Extension::Sdwa) => "_sdwa",
            Some(_) if is_long => "_e64_dpp",
            Some(_) if is_compare && !self.target.has(Feature::DppFetchInactive) => "",
            Some(_) => "_dpp",
            None if !self.row.has(Trait::Suffixed) => "",
            None if is_long => "_e64",
            None => "_e32",
        }
    }

    /// The mixed-precision instructions use the bits of `neg_hi` for absolute values.
    fn is_mixed(&self) -> bool {
        self.encoding == Encoding::Vop3p && self.mnemonic().contains("_mix")
    }

    /// `v_bitop3` has its function in the bits of the float modifiers.
    fn truth_table(&self) -> Option<u32> {
        let table = self.get(Field::Neg) | self.get(Field::Abs) << 3 | self.get(Field::Omod) << 6;
        self.mnemonic().starts_with("v_bitop3").then_some(table)
    }

    /// gfx12 spells the `op_sel` of its conversions of one byte as a number.
    fn selected_byte(&self) -> Option<u32> {
        match (self.mnemonic(), self.get(Field::OpSel)) {
            _ if !self.target.has(Feature::ByteSelect) => None,
            ("v_cvt_f32_fp8" | "v_cvt_f32_bf8" | "v_cvt_f16_fp8" | "v_cvt_f16_bf8", bits) => {
                Some((bits & 1) << 1 | bits >> 1 & 1)
            }
            ("v_cvt_sr_fp8_f32" | "v_cvt_sr_bf8_f32" | "v_cvt_sr_fp8_f16" | "v_cvt_sr_bf8_f16", bits) => {
                Some(bits >> 2)
            }
            _ => None,
        }
    }

    fn operand_text(&self, operand: Operand) -> String {
        let mut text = match operand.place {
            _ if operand.field == Field::ScalarOffset && self.mnemonic().contains("_prefetch_") => {
                return format!("{}, {}", signed_hex(self.offset()), operand.text(self.target.set));
            }
            Place::Off if self.encoding == Encoding::Flat => return String::new(),
            Place::Off if self.mnemonic() == "tensor_save" => return "null".into(),
            Place::Scalar(scalar::NULL) if self.encoding == Encoding::Image => return String::new(),
            Place::Literal(value @ ..=64) if self.mnemonic() == "s_setreg_imm32_b32" => value.to_string(),
            Place::Imm(value) => self.immediate_text(operand.field, value),
            Place::Scalar(scalar::NULL) if self.encoding == Encoding::Smem && operand.field == Field::ScalarOffset => {
                return signed_hex(self.offset());
            }
            _ => operand.text(self.target.set),
        };
        if operand.field == Field::ScalarOffset && self.encoding == Encoding::Smem {
            if self.offset() != 0 || self.is_set(Field::OffsetIsImm) {
                text += &format!(" offset:{}", signed_hex(self.offset()));
            }
        } else if (Field::Src0..=Field::Src2).contains(&operand.field)
            && (self.encoding != Encoding::Vop3p || self.is_mixed())
            && self.truth_table().is_none()
        {
            let index = operand.field as usize - Field::Src0 as usize;
            let is_absolute = self.bit(Field::Abs, index) || self.bit(Field::NegHi, index);
            let is_constant =
                matches!(operand.place, Place::Int(_) | Place::Float(_) | Place::Literal(_) | Place::WideLiteral(_));
            if is_absolute {
                text = format!("|{text}|");
            }
            if self.bit(Field::Neg, index) {
                text = if is_constant && !is_absolute { format!("neg({text})") } else { format!("-{text}") };
            }
            if self.bit(Field::Sext, index) {
                text = format!("sext({text})");
            }
        }
        text
    }

    fn immediate_text(&self, field: Field, value: u32) -> String {
        let is_hex = self.row.operands.iter().any(|shape| shape.field == field && shape.class == Class::Hex);
        match self.mnemonic() {
            "s_endpgm" if value == 0 => String::new(),
            "s_waitcnt" => {
                let Waitcnt { vm, exp, lgkm } = Waitcnt::unpack(self.target.generation(), value);
                let counts = [("vmcnt", vm), ("expcnt", exp), ("lgkmcnt", lgkm)];
                let named: Vec<_> = counts.iter().filter_map(|(name, n)| Some(format!("{name}({})", (*n)?))).collect();
                if named.is_empty() { format!("{value:#x}") } else { named.join(" ") }
            }
            "s_getreg_b32" | "s_setreg_b32" | "s_setreg_imm32_b32" => {
                let register = match value & 63 {
                    1 if self.target.generation() == Generation::Gfx12 => "HW_REG_WAVE_MODE".into(),
                    1 => "HW_REG_MODE".into(),
                    number => number.to_string(),
                };
                format!("hwreg({register}, {}, {})", value >> 6 & 31, (value >> 11) + 1)
            }
            _ if is_hex => format!("{value:#x}"),
            _ => value.to_string(),
        }
    }

    fn alu_modifiers(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(table) = self.truth_table() {
            write!(f, " bitop3:{table:#x}")?;
        }
        let count = self.sources().count();
        let list = |f: &mut Formatter, name: &str, bits: u32, count: usize| {
            let items: Vec<_> = (0..count).map(|index| (bits >> index & 1).to_string()).collect();
            write!(f, " {name}:[{}]", items.join(","))
        };
        let (all, op_sel) = ((1 << count) - 1, self.get(Field::OpSel));
        if self.encoding == Encoding::Vop3p {
            let usual_hi = if self.is_mixed() { 0 } else { all };
            let negations = [("neg_lo", Field::Neg, 0), ("neg_hi", Field::NegHi, 0)];
            let selections = [("op_sel", Field::OpSel, 0), ("op_sel_hi", Field::OpSelHi, usual_hi)];
            for (name, field, usual) in selections.into_iter().chain(negations.into_iter().filter(|_| !self.is_mixed()))
            {
                if self.row.allowed(field) != 0 && self.get(field) & all != usual {
                    list(f, name, self.get(field), count)?;
                }
            }
        } else if self.mnemonic().ends_with("_swap_b32") {
            let flags = [(2, " bound_ctrl:1"), (1, " fi:1")];
            flags.iter().filter(|flag| op_sel & flag.0 != 0).try_for_each(|flag| f.write_str(flag.1))?;
        } else if let Some(byte) = self.selected_byte().filter(|_| op_sel != 0) {
            let has_high_source = self.mnemonic().starts_with("v_cvt_sr_") && op_sel & 1 != 0;
            if has_high_source {
                list(f, "op_sel", 1, 3)?;
            }
            if byte != 0 || !has_high_source {
                write!(f, " byte_sel:{byte}")?;
            }
        } else if op_sel != 0 && self.mnemonic().starts_with("v_cvt_scale_") {
            write!(f, " scale_sel:{op_sel}")?;
        } else if op_sel != 0 && self.mnemonic().starts_with("v_permlane") {
            list(f, "op_sel", op_sel, 2)?;
        } else if op_sel != 0 && self.mnemonic() != "v_cndmask_b16" {
            let has_halves = self.row.operands.iter().any(|shape| shape.class == Class::Half);
            // The destination's bit comes last, and an accumulator counts as a source.
            let count =
                if self.row.allowed(Field::OpSel) & 4 != 0 && !has_halves || op_sel & 4 != 0 { 3 } else { count };
            let has_destination = self.operand(Field::Dst).is_some();
            let bits = op_sel & ((1 << count) - 1) | op_sel >> 3 << count;
            list(f, "op_sel", bits, count + usize::from(has_destination))?;
        }
        self.flag(f, Field::Clamp, "clamp")?;
        if self.truth_table().is_none() {
            f.write_str(["", " mul:2", " mul:4", " div:2"][self.get(Field::Omod) as usize])?;
        }
        match self.extension {
            Some(Extension::Sdwa) => self.sdwa_modifiers(f),
            Some(Extension::Dpp) => self.dpp_modifiers(f),
            Some(Extension::Dpp8) => {
                let lanes: Vec<_> =
                    (0..8).map(|lane| (self.get(Field::DppControl) >> (3 * lane) & 7).to_string()).collect();
                write!(f, " dpp8:[{}]", lanes.join(","))?;
                self.flag(f, Field::FetchInactive, "fi:1")
            }
            None => Ok(()),
        }
    }

    fn sdwa_modifiers(&self, f: &mut Formatter) -> fmt::Result {
        let select =
            |field| ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"][self.get(field) as usize];
        if self.encoding != Encoding::Vopc && !["_fp8", "_bf8"].iter().any(|it| self.mnemonic().ends_with(it)) {
            let unused = ["PAD", "SEXT", "PRESERVE"][self.get(Field::DstUnused) as usize];
            write!(f, " dst_sel:{} dst_unused:UNUSED_{unused}", select(Field::DstSel))?;
        }
        write!(f, " src0_sel:{}", select(Field::Src0Sel))?;
        if self.encoding != Encoding::Vop1 {
            write!(f, " src1_sel:{}", select(Field::Src1Sel))?;
        }
        Ok(())
    }

    fn dpp_modifiers(&self, f: &mut Formatter) -> fmt::Result {
        let control = self.get(Field::DppControl);
        let n = control & 15;
        match control >> 4 {
            0..=15 => write!(f, " quad_perm:[{},{},{},{}]", n & 3, n >> 2, control >> 4 & 3, control >> 6),
            0x10 => write!(f, " row_shl:{n}"),
            0x11 => write!(f, " row_shr:{n}"),
            0x12 => write!(f, " row_ror:{n}"),
            0x13 => write!(f, " wave_{}:1", ["shl", "rol", "shr", "ror"][n as usize / 4]),
            0x14 => write!(f, " row_{}", ["mirror", "half_mirror", "bcast:15", "bcast:31"][n as usize]),
            0x15 if self.target.has(Feature::DppAcrossRows) => write!(f, " row_newbcast:{n}"),
            0x15 => write!(f, " row_share:{n}"),
            _ => write!(f, " row_xmask:{n}"),
        }?;
        write!(f, " row_mask:{:#x} bank_mask:{:#x}", self.get(Field::RowMask), self.get(Field::BankMask))?;
        self.flag(f, Field::BoundControl, "bound_ctrl:1")?;
        self.flag(f, Field::FetchInactive, "fi:1")
    }

    fn memory_modifiers(&self, f: &mut Formatter) -> fmt::Result {
        if self.row.allowed(Field::Format) != 0 && self.get(Field::Format) != 1 {
            write!(f, " format:{}", self.get(Field::Format))?;
        }
        self.flag(f, Field::Idxen, "idxen")?;
        self.flag(f, Field::Offen, "offen")?;
        let offset = self.offset();
        let offsets: &[_] = match self.encoding {
            Encoding::Smem => &[],
            _ if self.row.has(Trait::TwoOffsets) => &[("offset0", offset & 0xff), ("offset1", offset >> 8)],
            _ => &[("offset", offset)],
        };
        offsets.iter().filter(|it| it.1 != 0).try_for_each(|(name, value)| write!(f, " {name}:{value}"))?;
        self.flag(f, Field::ScaleOffset, "scale_offset")?;
        // Where `lds` is not optional it comes before the cache policy.
        let needs_lds = self.mnemonic() == "buffer_store_lds_dword";
        f.write_str(if needs_lds { " lds" } else { "" })?;
        let is_renamed = self.target.has(Feature::ScopeBits);
        let names =
            if is_renamed && self.encoding != Encoding::Smem { ["sc0", "nt", "sc1"] } else { ["glc", "slc", "scc"] };
        self.flag(f, Field::Glc, names[0])?;
        self.flag(f, Field::Slc, names[1])?;
        self.flag(f, Field::Dlc, "dlc")?;
        self.flag(f, Field::Scc, names[2])?;
        self.temporal_hint(f)?;
        f.write_str(["", " scope:SCOPE_SE", " scope:SCOPE_DEV", " scope:SCOPE_SYS"][self.get(Field::Scope) as usize])?;
        let flags = [Field::Nv, Field::Gds, Field::Lds, Field::Tfe].into_iter();
        flags.filter(|&it| it != Field::Lds || !needs_lds).try_for_each(|it| self.flag(f, it, it.name()))
    }

    fn temporal_hint(&self, f: &mut Formatter) -> fmt::Result {
        let (hint, scope) = (self.get(Field::Hint) as usize, self.get(Field::Scope));
        let (kind, names) = if self.mnemonic().contains("_atomic") {
            ("ATOMIC", ["", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""])
        } else if self.mnemonic().contains("_store") || self.mnemonic().starts_with("tensor_s") {
            ("STORE", ["", "NT", "HT", if scope == 3 { "BYPASS" } else { "WB" }, "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
        } else {
            ("LOAD", ["", "NT", "HT", if scope == 3 { "BYPASS" } else { "LU" }, "NT_RT", "RT_NT", "NT_HT", ""])
        };
        match names[hint] {
            _ if hint == 0 => Ok(()),
            "" => write!(f, " th:{hint:#x}"),
            name => write!(f, " th:TH_{kind}_{name}"),
        }
    }

    fn flag(&self, f: &mut Formatter, field: Field, name: &str) -> fmt::Result {
        if self.is_set(field) { write!(f, " {name}") } else { Ok(()) }
    }
}

fn signed_hex(value: i32) -> String {
    format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

impl Operand {
    /// The operand without its modifiers.
    pub fn text(self, set: InstructionSet) -> String {
        let range = |prefix: &str, first: u16| match self.dwords {
            1 => format!("{prefix}{first}{}", self.half.map_or("", |half| [".l", ".h"][usize::from(half)])),
            dwords => format!("{prefix}[{first}:{}]", u32::from(first) + u32::from(dwords) - 1),
        };
        let pair = |name: &str, number: u8| match self.dwords {
            1 => format!("{name}_{}", ["lo", "hi"][usize::from(number & 1)]),
            _ => name.to_owned(),
        };
        match self.place {
            Place::Vector(first) => range("v", first),
            Place::Acc(first) => range("a", first),
            Place::Scalar(number) => match number {
                scalar::FLAT_SCRATCH..scalar::XNACK_MASK if set.has(Feature::NamedHighSgprs) => {
                    pair("flat_scratch", number)
                }
                scalar::XNACK_MASK..scalar::VCC if set.has(Feature::NamedHighSgprs) => pair("xnack_mask", number),
                ..scalar::VCC => range("s", number.into()),
                scalar::VCC..scalar::TTMP => pair("vcc", number),
                scalar::TTMP..scalar::M0 if set.has(Feature::TrapBaseSgprs) => match number - scalar::TTMP {
                    0 | 1 => pair("tba", number),
                    2 | 3 => pair("tma", number),
                    later => range("ttmp", (later - 4).into()),
                },
                scalar::TTMP..scalar::M0 => range("ttmp", (number - scalar::TTMP).into()),
                scalar::M0 => "m0".into(),
                scalar::NULL => "null".into(),
                _ => pair("exec", number),
            },
            Place::Int(value) => value.to_string(),
            Place::Float(8) if self.dwords == 2 => "0.15915494309189532".into(),
            Place::Float(index) => {
                ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"][usize::from(index)].into()
            }
            Place::Literal(value) | Place::Imm(value) => format!("{value:#x}"),
            Place::WideLiteral(value) => format!("lit64({value:#x})"),
            Place::Special(code) => match code {
                scalar::FLAT_SCRATCH_BASE_LO => "src_flat_scratch_base_lo",
                scalar::FLAT_SCRATCH_BASE_HI => "src_flat_scratch_base_hi",
                scalar::SHARED_BASE => "src_shared_base",
                scalar::SHARED_LIMIT => "src_shared_limit",
                scalar::PRIVATE_BASE => "src_private_base",
                scalar::PRIVATE_LIMIT => "src_private_limit",
                scalar::POPS_EXITING_WAVE_ID => "src_pops_exiting_wave_id",
                scalar::VCCZ => "src_vccz",
                scalar::EXECZ => "src_execz",
                scalar::SCC => "src_scc",
                _ => "src_lds_direct",
            }
            .into(),
            Place::Off => "off".into(),
        }
    }
}
