//! What comes of a launch.

use std::collections::BTreeSet;

use wavecheck_ir::{Location, Origin, Remark, Ty};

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
    /// How many blocks of the code no launch had entered before.
    pub new_blocks: u64,
    pub trace: Vec<TraceStep>,
    pub last_store: Option<Actor>,
    /// What became of the [`Images`] that the launch was given, if it completed.
    pub images: Images,
}

/// The contents of a range of a work-group's shared memory, and of a range of each work-item's private memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Images {
    pub shared_offset: u32,
    pub shared: Vec<u8>,
    pub private_offset: u32,
    /// For work-item 0, 1 and so on. Any others keep their garbage.
    pub private: Vec<Vec<u8>>,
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

impl Finding {
    /// Whether it is about the order of two agents, so that a race in the source would explain it.
    pub fn is_about_order(&self) -> bool {
        let is_between_waves = self.other.as_ref().is_some_and(|other| other.wave != self.actor.wave);
        matches!(self.kind, FindingKind::DataRace | FindingKind::MemoryOrder)
            || self.kind == FindingKind::MissingWait && is_between_waves
    }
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
    Hazard,
    MemoryOrder,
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

/// One run of one guest instruction. One that computes nothing, such as a wait or a move of a constant into a value
/// that is never stored, leaves no step.
#[derive(Clone, Debug, Default)]
pub struct TraceStep {
    /// Counts from zero. The trace may have dropped its earliest steps.
    pub number: u64,
    pub origin: Origin,
    /// The lanes that took part, if the instruction has a mask.
    pub mask: Option<u64>,
    pub values: Vec<TraceValue>,
    /// The numbers of the steps whose results it used, through registers or through memory that this wave wrote.
    pub inputs: Vec<u64>,
    /// The registers that it read and that still held what the launch put there.
    pub preloaded: Vec<String>,
    /// The global addresses that the traced lanes wrote.
    pub stored: Vec<std::ops::Range<u64>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceValue {
    /// A register, `stored` for a word that went to memory, or `result`.
    pub name: String,
    pub ty: Ty,
    /// Each traced lane that took part, with its bits. A uniform value or a mask has one entry, with no lane.
    pub lanes: Vec<(Option<u32>, u64)>,
}
