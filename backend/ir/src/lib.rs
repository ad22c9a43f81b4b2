//! Internal to wavecheck, with no stable API: the wave-level IR, and the traits that a frontend implements.
//!
//! # The contract
//!
//! A [`Function`] is the program of one **wave** of up to 64 lanes. Its control flow is uniform.
//!
//! **Values.** A [`Value`] has a width ([`Ty`]) and a [`Shape`]: one value for the wave, or one for each lane. Floats
//! are bits, and the op decides how to read them. A per-lane `I1` is a **mask**. An op's result is per-lane if any
//! operand is, and a uniform value may stand wherever a per-lane one is wanted, so a uniform `true` is the mask of all
//! lanes. Constants belong to the whole function; **every other value is used only in the block that defines it**.
//!
//! **Registers** carry state across blocks. Wave registers ([`Registers`]) are shared by all functions, and start out
//! as seeded garbage. Local ones ([`Builder::local`]) belong to one call's frame; a frontend must not let a lane of a
//! local that it never wrote reach a result.
//!
//! **Masks.** Ops are pure and total, so they take no mask. Whatever has an effect (a register write, a memory access,
//! a report) names its mask, and leaves the other lanes alone. The lanes that a masked load skips are unspecified, and
//! must not reach a result either.
//!
//! **Memory** is described in [`layout`]. **Calls, barriers and exits** are [`Terminator`]s.
//!
//! **Origins.** Every instruction carries the [`Origin`] of the guest instruction that it came from.
//! [`Builder::begin`] sets it, and counts one step towards the launch's limit.
//!
//! # What is fast
//!
//! Mask ops and the common uniform integer ops are host instructions. A per-lane op costs a call, and a uniform operand of one that is
//! not a constant costs another. Reading a register, zero-extending, and splitting or packing a 64-bit value are free.
//! Unused values are dropped, and only the lanes that a value's users want are computed. An op or a load writes
//! straight into its register if the write's mask was defined before it and the register's old value is not used after
//! it: so read the mask first, and compute flags before the main result.

mod builder;
pub mod callee;
mod entities;
mod error;
mod function;
mod inst;
pub mod interpret;
pub mod layout;
pub mod meaning;
mod op;
mod order;
mod passes;
pub mod printf;
mod program;
mod text;
mod verify;

pub use builder::{Builder, Lean};
pub use entities::{Block, Origin, Reg, RegData, Registers, Shape, Ty, Value};
pub use error::{InternalError, LiftError, LoadError, Refusal};
pub use function::{BlockData, Function, Rendezvous, Terminator, ValueData};
pub use inst::{
    Access, Builtin, Fault, FaultKind, Inst, Kind, Plane, Printer, Remark, RemarkKind, Routine, Space, Update,
    WaveRoutine,
};
pub use op::{FloatCmp, IntCmp, Op, Round};
pub use order::{Cache, Caches, Fence, Hierarchy, MemoryModel, Order, Queue, Sharers};
pub use passes::{Pass, live_at_entry};
pub use program::{
    Descriptor, Entry, EntryKind, Frontend, FunctionTable, Geometry, Host, Input, Kernel, LoadOptions, Location, Param,
    ParamKind, Program, ProgramInfo, Segment, SourceLine,
};
pub use text::{ReadError, read};
pub use verify::{VerifyError, verify};
