//! Internal to wavecheck, with no stable API: an interpreter of LLVM IR that says which results a source allows.
//!
//! It is written from the LangRef, AMDGPUUsage and the OpenCL C specification. It must not know wavecheck's IR, its
//! frontends or its device, or one mistake would agree with itself.
//!
//! **It never rules out what is allowed.** Each element is a set of bit patterns, an [`Allowed`], which may be too large
//! and is never too small. Where control flow or an address would depend on which member it is, the run ends with a
//! [`Stop`], as it does at undefined behaviour.
//!
//! **Work-items** run one at a time, wait for flags, and meet at barriers and convergent calls. Those of a wave meet at a call if they
//! reach it through the same calls and in the same round of every loop around it.

mod allowed;
mod builtins;
mod code;
mod memory;
mod run;
mod shape;
mod stop;
mod values;

pub use allowed::{Allowed, Freedom};
pub use builtins::amdgpu_formats::WordFormat;
pub use builtins::coverage;
pub use code::program::Program;
pub use run::machine::{Contents, Machine, ObjectId};
pub use stop::{Cause, Flaw, Lack, Misdeed, Stop};
use wavecheck_llvm_ir::{Attributes, Flags};

/// The most bytes in all objects together. Watching for races takes 28 more for each byte that is accessed.
pub const MAX_MEMORY_BYTES: u64 = 256 << 20;
/// The deepest nesting of calls.
pub const MAX_CALL_DEPTH: u64 = 10_000;

/// What a module leaves to its target and to its compiler's flags.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// It decides the data layout and the [`Dialect`].
    pub triple: String,
    pub wave_size: u32,
    /// The first part of an AMDGPU processor's number, such as 9 or 11, or 0 if there is none.
    pub generation: u32,
    pub chip: Chip,
    /// Fast-math flags that every instruction counts as having.
    pub flags: Flags,
    /// Attributes that a function counts as having, unless it has its own of the same name.
    pub attributes: Attributes,
    /// Whether the target may ignore a function's denormal mode, as SPIR-V's does.
    pub may_keep_denormals: bool,
    /// Whether `opt` runs first. It deletes a call by the wrong convention, which the SPIR-V back end alone lets pass.
    pub is_optimised: bool,
}

impl Options {
    pub fn new(triple: &str, wave_size: u32) -> Options {
        let (flags, attributes) = Default::default();
        Options {
            triple: triple.into(),
            wave_size,
            generation: 0,
            chip: Chip::Usual,
            flags,
            attributes,
            may_keep_denormals: false,
            is_optimised: false,
        }
    }
}

/// The AMDGPU processors on which an intrinsic means something else than on the rest of their generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chip {
    Usual,
    /// Its eight-bit floats have no negative zero.
    Gfx942,
    /// It has deeper matrices, and another form of buffer descriptor.
    Gfx1250,
}

impl Chip {
    pub fn of(processor: &str) -> Chip {
        let starts = |prefixes: [&str; 2]| prefixes.iter().any(|prefix| processor.starts_with(prefix));
        if starts(["gfx94", "gfx9-4"]) {
            Chip::Gfx942
        } else if starts(["gfx125", "gfx12-5"]) {
            Chip::Gfx1250
        } else {
            Chip::Usual
        }
    }
}

/// Which numbers the address spaces have: AMDGPU's, or SPIR's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub is_amdgpu: bool,
}

impl Dialect {
    pub fn of(triple: &str) -> Dialect {
        Dialect { is_amdgpu: triple.starts_with("amdg") }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Global,
    Shared,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// In work-groups.
    pub grid: [u32; 3],
    /// In work-items.
    pub group: [u32; 3],
    pub offset: [u64; 3],
    pub dimensions: u32,
    pub dynamic_shared_bytes: u32,
}

#[derive(Clone, Debug)]
pub enum Argument {
    /// The value as it would lie in memory, or for `byval` and `byref` what it points to.
    Bytes(Vec<u8>),
    /// Each scalar in the value, as little-endian bytes.
    Elements(Vec<Vec<u8>>),
    /// A pointer to so many new bytes of work-group memory.
    Shared(u64),
}

#[derive(Clone, Debug)]
pub struct Launch<'a> {
    pub function: &'a wavecheck_llvm_ir::Name,
    pub geometry: Geometry,
    /// One list for all work-items, or one for each of a group's. A work-item with `None` takes no part.
    pub arguments: &'a [Option<Vec<Argument>>],
    pub max_steps: u64,
    /// Whether the others go on when a work-item stops, to find all that would. It costs each its own `max_steps`.
    pub keeps_going: bool,
}

/// How a launch went.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// If there are any, nothing else here or in memory means anything.
    pub stops: Vec<Stop>,
    /// What each work-item of the last group returned, as a row of scalars.
    pub results: Vec<Vec<Allowed>>,
    /// For each block of the function, the first work-item that reached it.
    pub reached: Vec<Option<u32>>,
    pub steps: u64,
    /// Whether it ran something whose meaning depends on the wave size or the processor.
    pub saw_waves: bool,
    /// Whether the order of work-items left some value unknown.
    pub saw_races: bool,
}
