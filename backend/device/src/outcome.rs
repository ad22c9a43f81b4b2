//! What comes of a launch.

use std::collections::BTreeSet;

use wavecheck_ir::{Location, Remark};

use crate::TraceStep;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Those after which the launch went on, with repeats folded, and then the one that ended it, if any did.
    pub findings: Vec<Finding>,
    /// Set if the launch ended at something that wavecheck cannot run.
    pub unsupported: Option<Unsupported>,
    /// Whether every work-item ran to its end.
    pub completed: bool,
    pub remarks: BTreeSet<Remark>,
    /// What the kernel printed, in the order of its work-groups.
    pub output: Vec<u8>,
    /// Guest instructions, counted once for each wave that ran them.
    pub steps: u64,
    pub trace: Vec<TraceStep>,
    pub last_store: Option<Actor>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    /// What happened, as a phrase that leaves out who did it and where.
    pub message: String,
    pub actor: Actor,
    /// The other instruction involved: the earlier access of a race, the load that was not waited for, or the call.
    pub other: Option<Actor>,
    /// The address accessed or called.
    pub address: Option<u64>,
    /// The buffer that the address is in, or near.
    pub buffer: Option<BufferPlace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FindingKind {
    OutOfBounds,
    BadIndirectCall,
    Trap,
    StackOverflow,
    Timeout,
    BarrierDivergence,
    DataRace,
    MissingWait,
    AbiViolation,
}

/// An instruction, and who ran it.
#[derive(Clone, Debug)]
pub struct Actor {
    pub group: [u32; 3],
    /// The wave's place in its work-group.
    pub wave: u32,
    pub lane: u32,
    /// That lane's id in its work-group.
    pub work_item: [u32; 3],
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct BufferPlace {
    pub name: String,
    /// In bytes from the buffer's start. It may be outside the buffer.
    pub offset: i64,
}

#[derive(Clone, Debug)]
pub struct Unsupported {
    pub what: String,
    /// The instruction that was reached, unless the kernel could not be started at all.
    pub actor: Option<Actor>,
}
