//! The state of a wave, as IR registers.

use std::fmt;

use wavecheck_amdgpu_isa::{InstructionSet, Operand, Place, scalar};
use wavecheck_ir::{Reg, Registers, Shape, Ty};

/// One 32-bit register of the guest. The scalar ones come first, then the AGPRs, then the VGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(u16);

const SCALARS: u16 = 128;
const AGPRS: u16 = 256;
/// The IR's registers before those of the guest, which are last since the number of VGPRs varies.
const OTHERS: u32 = 12 + 2 * HANDOVER_LOADS as u32;

pub const SCC: Reg = Reg::Wave(0);
/// From gfx10 on, FLAT_SCRATCH is a pair of hardware registers and not of SGPRs.
pub const FLAT_SCRATCH: Reg = Reg::Wave(1);
/// The context in which a function returned.
pub const RETURN_CONTEXT: Reg = Reg::Wave(3);
/// How many instructions the `waits` check has counted: one register for each queue that may store to LDS.
pub const TICKETS: Reg = Reg::Wave(4);
/// How many SGPRs, VGPRs and AGPRs the kernel has.
pub const COUNTS: Reg = Reg::Wave(8);
/// A bit for each pair of SGPRs that a vector instruction is known to have read, for the `hazards` check.
pub const PAIRS_READ: Reg = Reg::Wave(11);
/// The state of the loads in flight, as one function hands it to the next: two registers for each.
pub const HANDOVER: Reg = Reg::Wave(12);
pub const HANDOVER_LOADS: usize = 32;

pub fn declare(set: InstructionSet) -> Registers {
    let mut registers = Registers::default();
    registers.declare("scc", Ty::I1, Shape::Uniform);
    for name in [
        "hw_flat_scratch_lo",
        "hw_flat_scratch_hi",
        "return_context",
        "vector_ticket",
        "lds_ticket",
        "async_ticket",
        "tensor_ticket",
        "sgprs",
        "vgprs",
        "agprs",
    ] {
        registers.declare(name, Ty::I32, Shape::Uniform);
    }
    registers.declare("pairs_read", Ty::I64, Shape::Uniform);
    for index in 0..HANDOVER_LOADS {
        registers.declare(format!("load{index}_lanes"), Ty::I64, Shape::Uniform);
        registers.declare(format!("load{index}_age"), Ty::I32, Shape::Uniform);
    }
    for register in (0..SCALARS + AGPRS + set.vgprs()).map(Register) {
        let shape = if register.is_scalar() { Shape::Uniform } else { Shape::Lanes };
        registers.declare(register.name(set).to_string(), Ty::I32, shape);
    }
    registers
}

impl Register {
    pub const fn scalar(number: u8) -> Self {
        Self(number as u16)
    }

    pub const fn vector(number: u16) -> Self {
        Self(SCALARS + AGPRS + number)
    }

    /// The first register of an operand. NULL is none.
    pub fn at(place: Place) -> Option<Self> {
        match place {
            Place::Scalar(number) if number != scalar::NULL => Some(Self::scalar(number)),
            Place::Vector(number) => Some(Self::vector(number)),
            Place::Acc(number) => Some(Self(SCALARS + number)),
            _ => None,
        }
    }

    pub fn after(self, count: u16) -> Self {
        Self(self.0 + count)
    }

    pub fn is_scalar(self) -> bool {
        self.0 < SCALARS
    }

    pub fn reg(self) -> Reg {
        Reg::Wave(OTHERS + u32::from(self.0))
    }

    pub fn place(self) -> Place {
        match self.0 {
            number @ ..SCALARS => Place::Scalar(number as u8),
            number if number < SCALARS + AGPRS => Place::Acc(number - SCALARS),
            number => Place::Vector(number - SCALARS - AGPRS),
        }
    }

    pub fn name(self, set: InstructionSet) -> impl fmt::Display {
        let field = wavecheck_amdgpu_isa::Field::Dst;
        Operand { field, place: self.place(), dwords: 1, half: None }.text(set)
    }
}
