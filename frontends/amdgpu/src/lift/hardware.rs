//! The hardware registers, of which MODE is the main one.

use wavecheck_amdgpu_isa::{Feature, Field, Inst, Operand, Place, scalar};
use wavecheck_ir::{Builtin, Fault, FaultKind, Reg};

use super::context::{BANKS_AT, Context, REPLAYS_AT, SATURATES_AT};
use super::operands::operand;
use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::launch::{MAP, SCRATCH_OFFSET};
use crate::registers::FLAT_SCRATCH;

const MODE: u32 = 1;
const SH_MEM_BASES: u32 = 15;
const FLAT_SCR_LO: u32 = 20;
const FLAT_SCR_HI: u32 = 21;
const SCHED_MODE: u32 = 26;
const IB_STS2: u32 = 28;
const SHADER_CYCLES: u32 = 29;
const SHADER_CYCLES_HI: u32 = 30;

/// The destination's bank comes first there, and then those of the sources.
const VGPR_MSB_AT: u64 = 12;
const FP16_OVFL_AT: u64 = 23;
const REPLAY_MODE_AT: u64 = 25;
const GPR_IDX_EN_AT: u32 = 27;

/// A register's number, and the position and width of a field of it.
fn field(inst: &Inst) -> (u32, u64, u64) {
    let imm = inst.get(Field::Imm);
    let at = u64::from(imm >> 6 & 31);
    (imm & 63, at, (u64::from(imm >> 11) + 1).min(32 - at))
}

impl<'a> Lifter<'a> {
    pub(super) fn get_hardware_register(&mut self, inst: &Inst) -> Step {
        let ((number, at, width), set) = (field(inst), self.target.set);
        let value = match number {
            MODE => self.mode(),
            SH_MEM_BASES if set.has(Feature::ApertureRegister) => {
                self.ir.i32((MAP.shared_aperture >> 32 | MAP.private_aperture >> 48) as u32)
            }
            FLAT_SCR_LO | FLAT_SCR_HI if set.has(Feature::FlatScratchRegisters) => self.ir.read(flat_scratch(number)),
            IB_STS2 if set.has(Feature::Clusters) && [(6, 4), (21, 4)].contains(&(at, width)) => self.cluster_status(),
            SHADER_CYCLES if set.has(Feature::WideCycleCounter) => self.ir.builtin(Builtin::Clock).half(false),
            SHADER_CYCLES_HI if set.has(Feature::WideCycleCounter) => self.ir.builtin(Builtin::Clock).half(true),
            SHADER_CYCLES if set.has(Feature::CycleCounter) => self.ir.builtin(Builtin::Clock).half(false) & 0xf_ffff,
            _ => return Err(unsupported(inst, &format!("of hardware register {number}"))),
        };
        self.set_result(inst, value.field(at, width, false))
    }

    pub(super) fn set_hardware_register(&mut self, inst: &Inst) -> Step {
        let (number, at, width) = field(inst);
        let value = self.integer(operand(inst, Field::Literal).or_else(|_| operand(inst, Field::Dst))?)?;
        let has = |feature| inst.target.has(feature);
        match number {
            MODE if has(Feature::SetregClobbersBanks) && inst.operand(Field::Literal).is_some() => {
                let mode = self.mode().with_field(at, width, value).with_field(VGPR_MSB_AT, 8, value >> VGPR_MSB_AT);
                return self.set_mode(inst, 0, 32, mode);
            }
            MODE => return self.set_mode(inst, at, width, value),
            FLAT_SCR_LO | FLAT_SCR_HI if has(Feature::FlatScratchRegisters) && !has(Feature::ArchitectedScratch) => {
                let value = self.ir.read(flat_scratch(number)).with_field(at, width, value);
                self.ir.write(flat_scratch(number), value);
            }
            SCHED_MODE if has(Feature::SchedulingMode) => {}
            _ => return Err(unsupported(inst, &format!("of hardware register {number}"))),
        }
        Ok(())
    }

    /// The bits that MODE and a context have in the same place.
    fn shared_mode_bits(&self) -> u64 {
        if self.target.has(Feature::IeeeMode) { 0x3ff } else { 0xff }
    }

    fn mode(&self) -> V<'a> {
        let context = self.context;
        let flags = u32::from(context.saturates()) << FP16_OVFL_AT
            | u32::from(context.is_indexing(self.target)) << GPR_IDX_EN_AT;
        let newest = u32::from(context.banks(self.target).rotate_left(2)) << VGPR_MSB_AT
            | u32::from(context.replays()) << REPLAY_MODE_AT;
        self.ir.i32(context.bits() & self.shared_mode_bits() as u32 | flags | newest)
    }

    pub(super) fn set_mode(&mut self, inst: &Inst, at: u64, width: u64, value: V<'a>) -> Step {
        let (mode, shared) = (self.mode().with_field(at, width, value), self.shared_mode_bits());
        let has_banks = self.target.has(Feature::VgprBanks);
        let newest = if has_banks { 0xff << VGPR_MSB_AT | 1 << REPLAY_MODE_AT } else { 0 };
        let changes_more = ((mode ^ self.mode()) & !(0x3ff | 1 << FP16_OVFL_AT | newest)).ne(0);
        self.ir.report(unsupported(inst, "of other bits of MODE than the float modes"), changes_more);
        let context = (self.ir.i32(self.context.bits()) & !shared) | (mode & shared);
        let mut context = context.with_field(SATURATES_AT.into(), 1, mode >> FP16_OVFL_AT);
        if has_banks {
            let banks = (mode >> (VGPR_MSB_AT + 2)).with_field(6, 2, mode >> VGPR_MSB_AT);
            context =
                context.with_field(BANKS_AT.into(), 8, banks).with_field(REPLAYS_AT.into(), 1, mode >> REPLAY_MODE_AT);
        }
        match context.as_constant() {
            Some(bits) => self.change_context(Context::from_bits(bits as u32)),
            None => self.resume(self.next, context),
        }
        Ok(())
    }

    /// Puts an index, or the set of indexed operands, or both, in M0.
    pub(super) fn set_indexing(&mut self, index: Option<Operand>, operands: Option<u32>, takes_effect: bool) -> Step {
        let mut m0 = self.scalar(scalar::M0);
        if let Some(index) = index {
            m0 = m0.with_field(0, 8, self.integer(index)?);
        }
        if let Some(operands) = operands {
            m0 = m0.with_field(12, 4, self.ir.i32(operands));
        }
        self.set_scalar(scalar::M0, m0)?;
        if let Some(operands) = operands.filter(|_| takes_effect) {
            self.change_context(self.context.with_indexed(operands));
        }
        Ok(())
    }

    /// Points FLAT_SCRATCH at the wave's scratch memory, as the hardware or a kernel's prologue does.
    pub(super) fn set_flat_scratch(&mut self) -> Step {
        let (ir, address) = (self.ir, self.ir.i64(MAP.scratch));
        if self.target.has(Feature::FlatScratchOffset) {
            self.set_scalar(scalar::FLAT_SCRATCH, ir.builtin(Builtin::PrivateBytes).join(ir.i32(SCRATCH_OFFSET >> 8)))
        } else if self.target.has(Feature::ArchitectedScratch) || self.target.has(Feature::FlatScratchRegisters) {
            ir.write(flat_scratch(FLAT_SCR_LO), address.half(false));
            ir.write(flat_scratch(FLAT_SCR_HI), address.half(true));
            Ok(())
        } else {
            self.set_scalar(scalar::FLAT_SCRATCH, address)
        }
    }

    /// Reports the `lanes` that would reach private memory through a FLAT_SCRATCH that the kernel has not set up.
    /// `lanes` is given whether it is wrong, so that it can fold that into its own test.
    pub(super) fn check_flat_scratch(&mut self, lanes: impl FnOnce(V<'a>) -> V<'a>) {
        let is_wrong = if self.target.has(Feature::ArchitectedScratch) {
            return;
        } else if self.target.has(Feature::FlatScratchOffset) {
            self.scalar(scalar::FLAT_SCRATCH + 1).ne(u64::from(SCRATCH_OFFSET >> 8))
        } else if self.target.has(Feature::FlatScratchRegisters) {
            self.ir.read(flat_scratch(FLAT_SCR_LO)).join(self.ir.read(flat_scratch(FLAT_SCR_HI))).ne(MAP.scratch)
        } else {
            self.scalar(scalar::FLAT_SCRATCH).join(self.scalar(scalar::FLAT_SCRATCH + 1)).ne(MAP.scratch)
        };
        let lanes = lanes(is_wrong);
        let message = "an access to private memory, while FLAT_SCRATCH does not point at the wave's scratch memory";
        self.ir.report(Fault::new(FaultKind::OutOfBounds, message), lanes);
    }
}

/// The banks of the VGPRs after `inst`, if it sets them to a constant.
pub fn banks_after(inst: &Inst) -> Option<u8> {
    match (inst.mnemonic(), inst.operand(Field::Literal).map(|literal| literal.place)) {
        ("s_set_vgpr_msb", _) => Some(inst.get(Field::Imm) as u8),
        ("s_setreg_imm32_b32", Some(Place::Literal(bits)))
            if field(inst).0 == MODE && inst.target.has(Feature::SetregClobbersBanks) =>
        {
            Some(((bits >> VGPR_MSB_AT) as u8).rotate_right(2))
        }
        _ => None,
    }
}

fn flat_scratch(number: u32) -> Reg {
    FLAT_SCRATCH.after(number - FLAT_SCR_LO)
}
