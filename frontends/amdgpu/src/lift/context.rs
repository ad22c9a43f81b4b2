//! The state that code is specialised for, as it travels in [`wavecheck_ir::Entry::context`].

use wavecheck_amdgpu_isa::{Feature, Field, Target};
use wavecheck_ir::{Round, Ty};

use crate::object::Descriptor;
use crate::waits::Shared;

/// The low ten bits are those of the MODE register: rounding, denormals, DX10_CLAMP and IEEE.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Context(u32);

const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
/// MODE's FP16_OVFL.
pub const SATURATES_AT: u32 = 10;
/// MODE's REPLAY_MODE: a memory instruction's sources must stay as they are until `xcnt` has counted it.
pub const REPLAYS_AT: u32 = 11;
/// Eight bits for the banks of the VGPRs, as `s_set_vgpr_msb` has them. On a processor with no banks they say instead
/// which of three sources and the destination M0 indexes.
pub const BANKS_AT: u32 = 12;
/// Buffer instructions are not taken to address scratch memory.
const NO_SCRATCH: u32 = 1 << 20;
/// Nor to address a plain run of bytes.
const ANY_BUFFERS: u32 = 1 << 21;
/// The call is to a label in the caller.
const SUBROUTINE: u32 = 1 << 22;
/// The remaining bits name a set of loads in flight.
pub const LOADS_AT: u32 = 23;
const _: () = assert!(Shared::MAX_SETS == (u32::MAX >> LOADS_AT) as usize);

impl Context {
    /// What compilers ask for unless told otherwise.
    pub const USUAL: Self = Self(0xf0 | DX10_CLAMP | IEEE);

    pub fn at_start(descriptor: &Descriptor) -> Self {
        let has_scratch = descriptor.private_bytes != 0 || descriptor.dynamic_stack;
        let flags = [
            (descriptor.dx10_clamp, DX10_CLAMP),
            (descriptor.ieee, IEEE),
            (descriptor.f16_saturates, 1 << SATURATES_AT),
            (!has_scratch, NO_SCRATCH),
        ];
        Self(flags.into_iter().filter(|flag| flag.0).fold(descriptor.float_mode, |bits, flag| bits | flag.1))
    }

    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub fn bits(self) -> u32 {
        self.0
    }

    /// Without the parts that only describe the way in.
    pub fn settled(self) -> Self {
        Self(self.0 & (SUBROUTINE - 1))
    }

    /// Single precision has its own two bits in each mode, and the other widths share two.
    fn two_bits(self, at: u32, ty: Ty) -> u32 {
        self.0 >> (at + if ty == Ty::I32 { 0 } else { 2 }) & 3
    }

    pub fn round(self, ty: Ty) -> Round {
        [Round::NearestEven, Round::Up, Round::Down, Round::TowardZero][self.two_bits(0, ty) as usize]
    }

    pub fn flushes_sources(self, ty: Ty) -> bool {
        self.two_bits(4, ty) & 1 == 0
    }

    pub fn flushes_results(self, ty: Ty) -> bool {
        self.two_bits(4, ty) & 2 == 0
    }

    /// Whether `clamp` turns NaN into zero.
    pub fn clamps_nan(self) -> bool {
        self.0 & DX10_CLAMP != 0
    }

    pub fn ieee(self) -> bool {
        self.0 & IEEE != 0
    }

    /// Whether half-precision and 8-bit results that overflow become the largest finite value.
    pub fn saturates(self) -> bool {
        self.0 >> SATURATES_AT & 1 != 0
    }

    pub fn is_indexing(self, target: Target) -> bool {
        !target.has(Feature::VgprBanks) && (self.0 >> BANKS_AT) as u8 != 0
    }

    pub fn indexes(self, target: Target, field: Field) -> bool {
        let bit = [Field::Src0, Field::Src1, Field::Src2, Field::Dst].iter().position(|&it| it == field);
        self.is_indexing(target) && bit.is_some_and(|bit| self.0 >> (BANKS_AT + bit as u32) & 1 != 0)
    }

    pub fn with_indexed(self, operands: u32) -> Self {
        self.with_banks(operands as u8 & 15)
    }

    pub fn banks(self, target: Target) -> u8 {
        if target.has(Feature::VgprBanks) { (self.0 >> BANKS_AT) as u8 } else { 0 }
    }

    pub fn with_banks(self, banks: u8) -> Self {
        Self(self.0 & !(0xff << BANKS_AT) | u32::from(banks) << BANKS_AT)
    }

    pub fn replays(self) -> bool {
        self.0 >> REPLAYS_AT & 1 != 0
    }

    pub fn replaying(self) -> Self {
        Self(self.0 | 1 << REPLAYS_AT)
    }

    pub fn expects_scratch(self) -> bool {
        self.0 & NO_SCRATCH == 0
    }

    pub fn without_scratch(self) -> Self {
        Self(self.0 | NO_SCRATCH)
    }

    pub fn expects_raw_buffers(self) -> bool {
        self.0 & ANY_BUFFERS == 0
    }

    pub fn with_any_buffers(self) -> Self {
        Self(self.0 | ANY_BUFFERS)
    }

    pub fn is_subroutine(self) -> bool {
        self.0 & SUBROUTINE != 0
    }

    pub fn for_subroutine(self) -> Self {
        Self(self.0 | SUBROUTINE)
    }

    pub fn loads_in_flight(self) -> u32 {
        self.0 >> LOADS_AT
    }
}
