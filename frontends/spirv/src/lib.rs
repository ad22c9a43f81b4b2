//! Internal to wavecheck, with no stable API: SPIR-V modules to IR.
//!
//! SPIR-V describes one work-item, and the IR a wave. The differences are bridged like this:
//!
//! * Composites are split into their scalars, the *leaves*.
//! * Control flow, phis and values that outlive their block are left to [`wavecheck_simt`].
//! * A pointer of any storage class is its generic address, and a function has an address too.
//! * Arguments and results travel in wave registers, and variables live in a frame of private memory unless their
//!   address is never needed.
//! * A shader's resources are descriptors among its arguments, and its Private variables lie below the stack.

mod constant;
mod decorations;
mod error;
mod float;
mod frame;
mod kernel;
mod launch_record;
mod lenience;
mod lift;
mod link;
mod load;
mod mangle;
mod module;
mod parse;
mod printf;
mod program;
mod pure;
mod shader;
mod texel;
mod text;
mod types;

use wavecheck_ir::{Frontend, Input, LoadError, LoadOptions, Program};

pub use crate::error::{Defect, Lack};

/// The frontend for SPIR-V: OpenCL's kernels, and Vulkan's compute shaders.
pub struct Spirv;

impl Frontend for Spirv {
    fn name(&self) -> &'static str {
        "SPIR-V"
    }

    fn recognises(&self, bytes: &[u8]) -> bool {
        parse::has_magic(bytes)
    }

    fn imported_functions(&self, bytes: &[u8]) -> Vec<String> {
        let Ok(module) = load::load("", bytes, &LoadOptions::default()) else { return Vec::new() };
        let imports = module.functions.iter().filter(|function| module.is_import(function.id));
        imports.filter_map(|function| module.name_of(function.id)).map(String::from).collect()
    }

    fn load(&self, inputs: &[Input], options: &LoadOptions) -> Result<Box<dyn Program>, LoadError> {
        Ok(Box::new(program::SpirvProgram::load(inputs, options)?))
    }
}
