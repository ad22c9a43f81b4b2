//! Internal to wavecheck, with no stable API: compiles the IR to host code, with Cranelift.
//!
//! Control flow, uniform ops and mask ops become host instructions. A per-lane op becomes a call to a Rust loop over
//! the wave, on [`Plane`]s in memory. Whatever touches the world outside the wave becomes a call to a [`Handler`] that
//! the [`Runtime`] chooses. In the [`Tier`] for hot code, chains of per-lane ops become loops of the host's own. Cold
//! code is interpreted, from the same translation, until it has run for long enough to pay for compiling it.
//!
//! No state that outlives a block is kept in host registers. So compiled code never calls other compiled code, and
//! needs no stack of its own: at a call, a barrier or the end of its time slice it returns an [`Exit`], and can be
//! entered again at that point.

// Calling generated code, and being called by it with raw pointers, is this crate's job.
#![allow(unsafe_code)]

mod analysis;
mod chains;
mod code;
mod emit;
mod kernels;
mod pure_handlers;
mod script;
mod site;
mod state;
pub mod vectors;

pub use code::{Code, CompileError, Compiler, Exit, ExitKind, Resume, Runtime, Tier};
pub use kernels::InstructionSet;
pub use pure_handlers::{LaneFunction, lane_function};
pub use site::{Addressing, Handler, Indexing, Observed, Site, lanes_of};
pub use state::{Block, Builtins, Context, GARBAGE_WORDS, LANE_IDS, LANES, Layout, Plane, REMARK_SLOTS, Slot};
