//! Internal to wavecheck, with no stable API: AMDGPU code objects to IR.
//!
//! * `object` loads and links ELF files, and reads their kernel descriptors and metadata.
//! * `rows` maps each mnemonic to an action: a meaning and its parameters.
//! * `meanings` are functions from values to values. They see no register, no EXEC and no generation.
//! * `matrix` is the meaning of the matrix instructions: their layouts, and how they sum.
//! * `tensor` is the meaning of a tensor copy's descriptor.
//! * `lift` is the shared code around them: operands, modifiers, addresses and control flow.
//! * `callee` has the calling conventions, for functions that their source describes.
//! * `abi` says which registers a function must preserve.
//! * `hostcall` answers `printf`.
//! * `hazards` finds instructions that are too close together.
//! * `waits` finds registers that are used while a load to them is in flight.
//!
//! Registers, EXEC, VCC and SCC are wave registers. The float mode is not: code is lifted once for each mode that
//! reaches it.

mod abi;
mod caches;
mod callee;
mod expr;
mod hazards;
mod hostcall;
mod launch;
mod lift;
mod matrix;
mod meanings;
mod object;
mod program;
mod registers;
mod rows;
mod tensor;
mod waits;

use wavecheck_amdgpu_isa::InstructionSet;
use wavecheck_ir::{Frontend, Input, LoadError, LoadOptions, Program};

use object::Undefined;

/// The frontend for AMDGPU code objects, linked or relocatable.
pub struct Amdgpu;

impl Frontend for Amdgpu {
    fn name(&self) -> &'static str {
        "AMDGPU"
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        object::is_code_object(bytes)
    }

    fn load(&self, inputs: &[Input], options: &LoadOptions) -> Result<Box<dyn Program>, LoadError> {
        // One function's undefined symbol must not cost the others their calls.
        let undefined = if options.callees.is_empty() { Undefined::Refuse } else { Undefined::Defer };
        let mut image = object::link(inputs, undefined)?;
        callee::add_kernels(&mut image, options);
        Ok(Box::new(program::Linked::new(image, options)))
    }
}

/// Whether instructions with this mnemonic can run.
pub fn supports(set: InstructionSet, mnemonic: &str) -> bool {
    rows::find(set, mnemonic).is_some()
}
