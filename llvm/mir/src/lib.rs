//! Internal to wavecheck, with no stable API: reading LLVM's machine IR, and saying what it computes.
//!
//! [`Function::read`] takes the body of a function, from a `.mir` file or from what `llc -print-after` prints. It knows
//! only the shape of an instruction, and never fails. [`File`] has the rest of a `.mir` file.
//!
//! Nothing here knows what a target's instruction does, apart from those that copy or wait. So generic code is [`lift`]ed
//! to LLVM IR for the reference to run, and selected code is only compared with other code, by its [`Flow`]. Both take
//! one block with no calls, and give `None` for whatever they are not sure of.

mod calls;
mod file;
mod flow;
mod latitude;
mod lift;
mod read;
mod spirv;

pub use calls::unset_argument;
pub use file::{Document, File};
pub use flow::{Flow, is_bookkeeping};
pub use latitude::Latitude;
pub use lift::{Surroundings, lift};
pub use read::{Function, Instruction, Operand, Register};
pub use spirv::{is_emitted_as, keeps_types};
