//! What guest code does to order its memory accesses. None of it changes a value: only the checks listen.

/// How a program's accesses come to be seen by other waves.
#[derive(Clone, Debug, Default)]
pub enum MemoryModel {
    /// Every barrier and every atomic orders everything.
    #[default]
    Strong,
    /// A barrier or an atomic orders only what the [`Order::Fence`]s beside it say.
    Fences,
    /// Accesses wait in queues and pass through caches, which the other [`Order`]s drain and clean.
    Caches(Hierarchy),
}

/// The caches that one kernel's work-groups may not have in common.
#[derive(Clone, Debug)]
pub struct Hierarchy {
    /// A set of [`Caches`] has a bit for each, and there are at most [`Hierarchy::MAX_CACHES`].
    pub caches: Vec<Cache>,
    /// Whether the waves of a work-group see each other's stores in the order of issue, with no wait.
    pub orders_group: bool,
    /// The instructions that wait for a store and that write caches back, for reports.
    pub store_wait: &'static str,
    pub write_back: &'static str,
}

impl Hierarchy {
    pub const MAX_CACHES: usize = 3;
}

#[derive(Clone, Copy, Debug)]
pub struct Cache {
    pub name: &'static str,
    /// The instruction that invalidates it.
    pub invalidate: &'static str,
    pub sharers: Sharers,
}

/// Whose stores a cache is sure to see, and who is sure to share it with a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharers {
    /// It is a cache for constants, which not even the wave's own stores pass through.
    Nobody,
    Wave,
    Group,
}

/// A bit for each of [`Hierarchy::caches`].
pub type Caches = u8;

/// The instructions of one queue finish in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    Loads,
    Stores,
    Shared,
}

impl Queue {
    pub const ALL: [Queue; 3] = [Queue::Loads, Queue::Stores, Queue::Shared];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// A memory instruction begins. What it loads may come from these caches, and what it stores may stay in them.
    Begin(Caches),
    /// That instruction joins a queue. One that joins none finishes at once.
    Issue(Queue),
    /// All but so many of a queue's instructions have finished.
    Wait(Queue, u32),
    Invalidate(Caches),
    /// When this instruction finishes, the stores that stayed in a cache have left it.
    WriteBack,
    Fence(Fence),
}

/// A fence of the lanes that run. One that releases goes before its atomic or barrier, and one that acquires after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    pub releases: bool,
    pub acquires: bool,
    /// Which memory it orders.
    pub global: bool,
    pub shared: bool,
    /// Whether its scope reaches other work-groups.
    pub is_wide: bool,
}

impl Fence {
    pub const FULL: Fence = Fence { releases: true, acquires: true, global: true, shared: true, is_wide: true };

    /// Its members as bits, lowest first, for the text form.
    pub(crate) fn to_bits(self) -> u32 {
        let members = [self.releases, self.acquires, self.global, self.shared, self.is_wide];
        members.iter().rev().fold(0, |bits, &member| bits << 1 | u32::from(member))
    }

    pub(crate) fn from_bits(bits: u32) -> Fence {
        let [releases, acquires, global, shared, is_wide] = std::array::from_fn(|nth| bits >> nth & 1 == 1);
        Fence { releases, acquires, global, shared, is_wide }
    }
}
