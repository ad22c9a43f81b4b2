//! Instructions: everything in a block but its terminator.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{Op, Order, Origin, Reg, Ty, Value};

#[derive(Clone, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub args: SmallVec<[Value; 3]>,
    /// The lanes that take part, for the kinds that say that they have a mask.
    pub mask: Option<Value>,
    pub results: SmallVec<[Value; 2]>,
    pub origin: Origin,
}

/// What an instruction does. The [`Builder`](crate::Builder) method of the same name gives its operands and results.
#[derive(Clone, Debug)]
pub enum Kind {
    Op(Op),
    Routine(Routine),
    WaveRoutine(WaveRoutine),
    Builtin(Builtin),
    /// With a number that picks it, so that it is the same however the function is rewritten.
    Garbage(u32),
    Read(Reg),
    Write(Reg),
    ReadIndexed {
        first: Reg,
        count: u32,
    },
    WriteIndexed {
        first: Reg,
        count: u32,
    },
    MaskToBits,
    BitsToMask,
    ReadLane,
    Shuffle,
    Scatter,
    Scan(Op),
    Load(Access),
    Store(Access),
    Atomic(Access, Update),
    Order(Order),
    LaneBarrier,
    StoreInFlight(Access),
    StoresLanded,
    Print(Arc<dyn Printer>),
    Remark(Remark),
    Report(Fault),
}

impl Kind {
    /// Whether it may be dropped when nothing uses its results.
    pub fn is_pure(&self) -> bool {
        use Kind::*;
        self.crosses_lanes()
            || matches!(self, Op(_) | Routine(_) | Builtin(_) | Garbage(_) | Read(_) | ReadIndexed { .. } | BitsToMask)
    }

    /// Whether a lane of its result may depend on other lanes of its operands.
    pub fn crosses_lanes(&self) -> bool {
        matches!(self, Kind::MaskToBits | Kind::ReadLane | Kind::Shuffle | Kind::Scatter | Kind::Scan(_))
    }

    /// The registers that it may read or write.
    pub fn registers(&self) -> impl Iterator<Item = Reg> + use<> {
        let (first, count) = match *self {
            Kind::Read(reg) | Kind::Write(reg) => (reg, 1),
            Kind::ReadIndexed { first, count } | Kind::WriteIndexed { first, count } => (first, count),
            _ => (Reg::Wave(0), 0),
        };
        (0..count).map(move |index| first.after(index))
    }

    pub fn writes_registers(&self) -> bool {
        matches!(self, Kind::Write(_) | Kind::WriteIndexed { .. })
    }
}

/// A pure, total function of up to four values that a frontend supplies, for a meaning that ops cannot compose well.
/// It runs on one wanted lane at a time, on any bits at all, and must not panic.
#[derive(Clone)]
pub struct Routine {
    pub name: &'static str,
    pub result: Ty,
    /// Gets the operands zero-extended. Only the low bits of its answer are kept.
    pub function: Arc<dyn Fn([u64; 4]) -> u64 + Send + Sync>,
}

impl Routine {
    pub fn new(name: &'static str, result: Ty, function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Self {
        Routine { name, result, function: Arc::new(function) }
    }
}

impl std::fmt::Debug for Routine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// An `I32` in every lane. The lanes past the wave's size mean nothing.
pub type Plane = [u32; 64];

/// A total function from some planes to others that a frontend supplies, for a meaning that mixes all lanes.
#[derive(Clone)]
pub struct WaveRoutine {
    pub name: &'static str,
    /// It must write every result, in all the lanes of the wave.
    pub function: Arc<PlaneFunction>,
}

type PlaneFunction = dyn Fn(&[&Plane], &mut [Plane]) + Send + Sync;

impl WaveRoutine {
    pub const MAX_RESULTS: usize = 32;

    pub fn new(name: &'static str, function: impl Fn(&[&Plane], &mut [Plane]) + Send + Sync + 'static) -> Self {
        WaveRoutine { name, function: Arc::new(function) }
    }
}

impl std::fmt::Debug for WaveRoutine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// What a wave knows about its launch. An axis is 0, 1 or 2. All are uniform `I32`s unless they say otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Per-lane.
    LaneId,
    /// Per-lane. Work-items fill a group's waves in order, with axis 0 the fastest. Zero in a lane that is not live.
    LocalId(u8),
    /// The mask of the lanes that hold a work-item.
    LiveLanes,
    /// The wave's place in its work-group.
    WaveIndex,
    WavesPerGroup,
    /// How many waves have arrived at the barrier that is not yet open.
    BarrierArrivals,
    GroupId(u8),
    GroupCount(u8),
    GroupSize(u8),
    /// An `I64`.
    GlobalOffset(u8),
    WorkDimensions,
    /// The private memory of one lane, with the dynamic stack.
    PrivateBytes,
    /// The shared memory of the work-group, with the dynamic part.
    SharedBytes,
    /// An `I64` that never falls, and grows as the wave runs.
    Clock,
}

/// See [`crate::layout`]. Shared and private addresses are `I32`s; global and generic ones are `I64`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Private,
    Generic,
}

impl Space {
    pub fn address_type(self) -> Ty {
        match self {
            Space::Global | Space::Generic => Ty::I64,
            Space::Shared | Space::Private => Ty::I32,
        }
    }
}

/// A memory access, which needs no alignment unless it is an atomic update.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub space: Space,
    /// 1, 2, or a multiple of 4 up to [`Access::MAX_BYTES`].
    pub bytes: u32,
    /// Added to the address, wrapping at its width. A generic access picks its space first.
    pub offset: i64,
    /// A load that starts in bounds may run to the end of the naturally aligned block of this many bytes in which the
    /// allocation ends, and gets garbage there. So may an update that leaves the garbage as it is. Zero allows no overrun.
    pub overrun_block: u32,
    /// An atomic load or store, or one that may be: it never races with another such, and orders what surrounds it.
    pub atomic: bool,
}

impl Access {
    pub const MAX_BYTES: u32 = 64;

    pub fn new(space: Space, bytes: u32) -> Access {
        Access { space, bytes, offset: 0, overrun_block: 0, atomic: false }
    }

    pub fn at(self, offset: i64) -> Access {
        Access { offset, ..self }
    }

    /// How many `I32`s hold the data.
    #[inline]
    pub fn words(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }
}

/// How an atomic gets the new value from the old one and its own operands, in that order.
#[derive(Clone, Debug)]
pub enum Update {
    Op(Op),
    Routine(Routine),
}

/// Formats one lane's output.
pub trait Printer: std::fmt::Debug + Send + Sync {
    /// Appends to `out`, and returns the lane's `I32` result. `read` gives the byte at a generic address. When it
    /// gives `None`, the device reports the access once this returns.
    fn print(&self, args: &[u64], read: &mut dyn FnMut(u64) -> Option<u8>, out: &mut Vec<u8>) -> u32;
}

/// Something that a verdict must say if the code that it marks has run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Remark {
    pub kind: RemarkKind,
    /// The guest instruction or function.
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RemarkKind {
    /// Hardware approximates this instruction, and we gave the correctly rounded value.
    Approximated,
    /// The language lets this float result vary between implementations.
    MayVary,
    /// The result depends on the size of a wave.
    SeesWaveSize,
}

impl RemarkKind {
    pub const ALL: [RemarkKind; 3] = {
        use RemarkKind::*;
        [Approximated, MayVary, SeesWaveSize]
    };
}

/// What has gone wrong, when guest code reaches it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// A phrase for the user, without the place, which the device adds.
    pub message: String,
    /// Whether only unusual data lead to it, so that it says nothing against the code.
    pub is_rare: bool,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Fault {
        Fault { kind, message: message.into(), is_rare: false }
    }

    pub fn unsupported(what: impl Into<String>) -> Fault {
        Fault::new(FaultKind::Unsupported, what)
    }

    /// An unusual case of an instruction that otherwise runs.
    pub fn unsupported_case(what: impl Into<String>) -> Fault {
        Fault { is_rare: true, ..Fault::unsupported(what) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Not a finding: wavecheck cannot run this.
    Unsupported,
    Trap,
    OutOfBounds,
    BadIndirectCall,
    StackOverflow,
    BarrierDivergence,
    AbiViolation,
    /// After this kind and the next the wave goes on.
    MissingWait,
    Hazard,
}

impl FaultKind {
    pub const ALL: [FaultKind; 9] = {
        use FaultKind::*;
        [
            Unsupported,
            Trap,
            OutOfBounds,
            BadIndirectCall,
            StackOverflow,
            BarrierDivergence,
            AbiViolation,
            MissingWait,
            Hazard,
        ]
    };
}
