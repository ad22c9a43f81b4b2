//! Who accesses what, as the checks are told it.

use wavecheck_ir::Origin;

/// One lane's memory access.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub action: Action,
    pub atomic: bool,
    pub place: Place,
    pub bytes: u32,
    pub lane: usize,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    Store { changes: bool },
    Update,
}

/// A lane of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Who {
    pub group: u64,
    pub wave: u32,
    pub lane: u32,
}

/// An address, once its space is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Global(u64),
    Shared(u64),
    Private(u64),
    /// An offset in the global view of the wave's private memory.
    Scratch(u64),
}

impl Place {
    pub fn offset(self) -> u64 {
        let (Place::Global(offset) | Place::Shared(offset) | Place::Private(offset) | Place::Scratch(offset)) = self;
        offset
    }

    /// The place `bytes` further on in the same memory.
    #[inline(always)]
    pub fn after(mut self, bytes: u64) -> Place {
        let (Place::Global(offset) | Place::Shared(offset) | Place::Private(offset) | Place::Scratch(offset)) =
            &mut self;
        *offset = offset.wrapping_add(bytes);
        self
    }
}
