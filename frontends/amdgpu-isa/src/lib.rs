//! Internal to wavecheck, with no stable API: the AMDGPU instruction decoder.
//!
//! [`layout`] says where the fields of each encoding lie. The files in `tables/`, which `tools/amdgpu-tables` writes
//! by asking `llvm-mc`, say which opcodes exist and which fields each uses. [`decode`] puts the two together, and
//! gives an [`Inst`] that is the same for the short, long, SDWA, DPP and dual forms of an instruction.

mod decode;
mod feature;
mod inst;
pub mod layout;
mod matrix;
mod print;
mod processor;
pub mod table;

pub use decode::{DecodeError, decode};
pub use feature::Feature;
pub use inst::{Decoded, Inst, Operand, Place, Waitcnt, scalar};
pub use layout::{Encoding, Extension, Field};
pub use matrix::{Matrix, Number};
pub use processor::{Generation, InstructionSet, Processor, Target};
