//! What the tests of the SPIR-V frontend are made of. None of it needs LLVM or SPIRV-Tools.

mod assemble;
mod case;
pub mod coverage;
mod kernel;
mod run;
mod value;

pub use assemble::{Assembled, assemble};
pub use case::{Case, cases};
pub use kernel::Form;
pub use run::{Ran, Setup, run};
